"""asv's `install_command`: copy a commit's package into the environment that runs this module."""

import os
import shutil
import sys
import sysconfig
from pathlib import Path


def install(package: Path) -> None:
    if not Path(sys.prefix).samefile(os.environ.get("ASV_ENV_DIR", "/")) or not package.name.isidentifier():
        sys.exit("This replaces a package in one of asv's environments. Name that package's folder there.")
    target = Path(sysconfig.get_path("purelib"), package.name)
    if target.exists():
        shutil.rmtree(target)
    if package.is_dir():
        shutil.copytree(package, target)
    # A commit without the package gets an empty one. Otherwise Python would go on to the host's import
    # path, and the working tree's kernels would be measured under that commit's name.
    target.mkdir(exist_ok=True)
    (target / "__init__.py").touch()


if __name__ == "__main__":
    install(Path(sys.argv[1]))
