"""A repository whose benchmarks point at its working tree."""

from projects import Project

BESIDE = "import pathlib, sys\nROOT = pathlib.Path(__file__).parents[1]\nsys.path.insert(0, str(ROOT))\n"


def configure(project, **settings):
    project.configure(**{"install_command": [], "gate_all": True} | settings)


def values(report):
    return {each["case"].partition("track_")[2]: (each["before"], each["after"]) for each in report["cases"]}


def create(folder):
    project = Project.create(folder / "a projéct")
    configure(project)
    project.write("benchmarks/__init__.py", "")
    project.write("mine/__init__.py", "")
    return project
