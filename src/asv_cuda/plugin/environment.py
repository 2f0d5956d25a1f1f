"""The `cuda` environment type: a virtualenv that borrows the host's packages, so it needs no network.

Its name holds the versions of any CuPy, NVRTC and CCCL that it imports, so each set has its own results.
"""

import json
import os
import sys
from pathlib import Path
from typing import Any

from asv import environment, util
from asv.plugins.virtualenv import Virtualenv

from ..workspace import python

_HOST_PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"
_probed: dict[str, dict[str, str]] = {}
"""The libraries of each environment. A command makes several objects and copies of one."""


class CudaEnvironment(Virtualenv):
    tool_name = "cuda"
    _is_changing = True
    _libraries: dict[str, str] = {}

    def __init__(self, conf: Any, version: str, *args: Any) -> None:
        if version != _HOST_PYTHON:
            raise util.UserError(
                f"The cuda environment borrows this Python {_HOST_PYTHON}'s packages, so it cannot run "
                f'{version}. Remove "pythons" from asv.conf.json, or install asv-cuda under that Python.'
            )
        super().__init__(conf, version, *args)
        self._is_changing = False

    @property
    def libraries(self) -> dict[str, str]:
        self.create()
        return self._libraries

    @property
    def name(self) -> str:
        declared = environment.get_env_name(
            self.tool_name, self._python, self._requirements, self._tagged_env_vars
        )
        return "-".join([declared, *(name + version for name, version in self.libraries.items())])

    @property
    def requirements(self) -> dict[str, str]:
        """asv makes each of these a dimension of the graphs."""
        return {**self._requirements, **self.libraries}

    def create(self) -> None:
        if self._is_changing or self._libraries:  # asv asks for the name while it builds the environment
            return
        self._is_changing = True
        try:
            super().create()
            self._borrow()  # again, since the host's import path may have changed
            # Where pip fills the copies of an environment, they may differ.
            key = self._path if self._requirements else str(self.env_vars)
            self._libraries = _probed[key] = _probed.get(key) or self._probe()
        finally:
            self._is_changing = False

    def find_executable(self, executable: str) -> str:
        try:
            return super().find_executable(executable)
        except OSError as error:
            raise OSError(
                f"{error}. A command in asv.conf.json starts only the environment's own programs by name. "
                f'To search PATH, write "/usr/bin/env {executable}".'
            ) from None

    def _setup(self) -> None:
        util.check_call(
            [sys.executable, "-m", "virtualenv", "--no-periodic-update", "--no-setuptools", self._path]
        )
        self._borrow()
        for name, version in self._requirements.items():
            declaration = util.ParsedPipDeclaration(f"{name.removeprefix('pip+')} {version}")
            try:
                util.construct_pip_call(self._run_pip, declaration)()
            except util.ProcessError:
                raise util.UserError(
                    f'pip cannot install {name} {version}. Check "matrix" in asv.conf.json.'
                ) from None

    def _borrow(self) -> None:
        paths = [path for path in python.import_paths(sys.path) if path != str(Path.cwd())]
        python.borrow(Path(self._path), paths)

    def _probe(self) -> dict[str, str]:
        out, errors, status = self.run(
            ["-P", "-m", "asv_cuda.toolchain.versions"],
            env={**os.environ, **self.env_vars},
            return_stderr=True,
            valid_return_codes=None,
            dots=False,
            timeout=60,
        )
        if status:
            raise util.UserError(errors.strip() or f"Loading CUDA's libraries crashed (status {status}).")
        return json.loads(out)
