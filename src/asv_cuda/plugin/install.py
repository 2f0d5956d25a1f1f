"""asv's `install_command`: copy a commit's package into the environment that runs this module."""

import shutil
import sys
import sysconfig
from pathlib import Path


def install(package: Path) -> None:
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
