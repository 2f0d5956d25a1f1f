"""What a test may need beyond the README's prerequisites. Any name that is not listed is a program."""

import functools
import importlib.util
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
RELEASE = "ef21c4ca658ceaaaaeca168946f5777b24737756"


def _succeeds(*command, text="", env=None):
    try:
        done = subprocess.run(command, input=text, capture_output=True, text=True, timeout=30, env=env)
    except (OSError, subprocess.TimeoutExpired):
        return False
    return done.returncode == 0


def _builds(compiler, language, header):
    """A compiler can be installed without the library's headers."""
    with tempfile.TemporaryDirectory() as folder:
        source = f"#include <{header}>\nint main(void) {{ return 0; }}\n"
        return _succeeds(compiler, "-x", language, "-", "-o", f"{folder}/a", text=source)


def _from_wheel(program):
    """Where a wheel has put a program that is not on the PATH."""
    folders = Path(sys.executable).parent, *(Path(root, "nvidia/cu13/bin") for root in sys.path)
    found = not shutil.which(program) and shutil.which(program, path=os.pathsep.join(map(str, folders)))
    return Path(found).parent if found else None


def _is_program(name):
    return shutil.which(name) or _from_wheel(name)


def environment(names):
    """The variables under which a test finds those of its programs that come from wheels."""
    if not (folders := list(filter(None, map(_from_wheel, names)))):
        return {}
    added = {"PATH": folders}
    if "nvcc" in names and (folder := _from_wheel("nvcc")):
        added["LIBRARY_PATH"] = [folder.with_name("lib")]  # It looks in lib64, which its wheel does not have.
    return {
        key: os.pathsep.join(filter(None, [os.getenv(key), *map(str, more)])) for key, more in added.items()
    }


def chromium():
    return next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)


def _has_slurm():
    path = f"{os.environ['PATH']}:/usr/sbin"
    programs = "sbatch", "slurmctld", "slurmd", "munged", "mungekey"
    return all(shutil.which(name, path=path) for name in programs) and has("cc")


def _reaches_index():
    resolve = sys.executable, "-m", "uv", "pip", "compile", "--no-cache", "--no-deps", "-"
    return _succeeds(*resolve, text="nvidia-cuda-runtime-cu12", env={**os.environ, "UV_HTTP_RETRIES": "0"})


# How to tell that it is there, and what to do if it is not.
_KNOWN = {
    "cc": (lambda: _builds("cc", "c", "stdlib.h"), "install gcc and libc6-dev"),
    "c++": (lambda: _builds("c++", "c++", "vector"), "install g++"),
    "nvcc": (lambda: _is_program("nvcc") and has("c++"), "install g++, and the nvcc extra or a CUDA toolkit"),
    "chromium": (lambda: chromium() and importlib.util.find_spec("playwright"), "install it, and playwright"),
    "slurm": (_has_slurm, "install slurm-client, slurmctld, slurmd, munge and gcc"),
    "index": (_reaches_index, "let uv reach a package index"),
    "history": (lambda: _succeeds("git", "-C", ROOT, "cat-file", "-e", RELEASE), "use a full git clone"),
    "mounts": (lambda: _succeeds("unshare", "-Urm", "true"), "allow user and mount namespaces"),
    "root": (lambda: os.geteuid() == 0, "run as root"),
}


@functools.cache
def has(name):
    return bool(_KNOWN[name][0]() if name in _KNOWN else _is_program(name))


def why_skipped(names):
    """None if nothing is missing."""
    missing = [f"{name} ({_KNOWN[name][1]})" if name in _KNOWN else name for name in names if not has(name)]
    return f"needs {', '.join(missing)}" if missing else None
