"""The recipes of docs/programs.md, each with a small project to run it on."""

import re
import shlex
import shutil

from projects import ROOT, Project

# The example, and an edit to it. The first two bring FP64 into its kernel, and the third changes no code.
EXAMPLES = {
    "Make": ("program", "train.cu", "0.1f * gradients[i]", "exp(1.0 + gradients[i])"),
    "CMake": ("program", "train.cu", "0.1f * gradients[i]", "exp(1.0 + gradients[i])"),
    "Triton": ("triton_package", "src/ops/__init__.py", '"""A', '"""The'),
}


def options(heading):
    page = (ROOT / "docs/programs.md").read_text()
    return shlex.split(re.findall(rf"### {heading}\n\n```sh\nasv-cuda gate main HEAD (.*)", page)[0])


def edited(heading, path):
    """The example on main, and its edit on a branch."""
    folder, *edit = EXAMPLES[heading]
    shutil.copytree(ROOT / "examples" / folder, path, ignore=shutil.ignore_patterns("__pycache__"))
    (project := Project.empty(path)).commit()
    project.branch().edit(*edit)
    project.commit()
    return project
