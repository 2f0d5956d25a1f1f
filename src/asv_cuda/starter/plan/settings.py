"""Where a repository is measured, and in what. It is a file, since GitHub gives a fork's run no variables."""

import re
import tomllib
from dataclasses import dataclass, field, fields
from pathlib import Path, PurePosixPath
from typing import Literal, Self

from ...errors import Problem

FILE = ".github/asv-cuda.toml"
HOSTED = "ubuntu-latest"

Runners = dict[str, str | Literal[False]]
"""For each job of the gate, the label of its runner, or False if the job is turned off."""


class Unusable(Problem):
    pass


@dataclass(frozen=True)
class Settings:
    gpu_runner: str | Literal[False] | None = None
    static_runner: str | Literal[False] = HOSTED
    setup: str = ""
    """Bash that makes or activates the project's environment."""
    container: str = ""
    container_options: str = "--gpus all"
    """For the jobs that have a GPU."""
    skip_paths: list[str] = field(default_factory=list)
    """Those that cannot affect what is measured."""

    @classmethod
    def of_checkout(cls, root: Path) -> Self:
        return cls.parse((root / FILE).read_bytes() if (root / FILE).exists() else None)

    @classmethod
    def parse(cls, content: bytes | None) -> Self:
        """`content` is that of the file, or None if there is no file."""
        if content is None:
            raise Unusable(f"{FILE} is missing. `asv-cuda init` writes it.")
        try:
            chosen = tomllib.loads(content.decode("utf-8-sig"))
        except ValueError as error:
            raise Unusable(f"{FILE} is not TOML in UTF-8 ({error}). Mend it.") from None
        keys = [known.name for known in fields(cls)]
        for key, value in chosen.items():
            if key not in keys:
                raise Unusable(f"{FILE} has the key {key!r}. Its keys are: {', '.join(keys)}.")
            if wanted := _wanted_instead(key, value):
                raise Unusable(f"{FILE} has {key} = {value!r:.200}. Set it to {wanted}.")
        return cls(**chosen)

    def runners(self) -> Runners:
        """The history has runners of its own, so only the gate needs these to be chosen."""
        if self.gpu_runner is None:
            raise Unusable(
                f"{FILE} names no GPU runner, so no pull request can pass. "
                "Set gpu_runner to a runner's label, or to false to pass with nothing timed."
            )
        if not (self.gpu_runner or self.static_runner):
            raise Unusable(
                f"{FILE} turns both jobs off, so nothing would be compared. Name a runner for one."
            )
        return {"static": self.static_runner, "gpu": self.gpu_runner}

    def container_for(self, job: str) -> dict[str, str] | None:
        """As a job's `container` takes it."""
        if not self.container:
            return None
        if job == "gpu" and self.container_options:
            return {"image": self.container, "options": self.container_options}
        return {"image": self.container}


def is_disposable(runner: str) -> bool:
    """Whether it is one of GitHub's standard machines, which any fork may use."""
    return bool(re.fullmatch(r"ubuntu-(latest|\d\d\.\d\d)(-arm)?", runner))


def _wanted_instead(key: str, value: object) -> str | None:
    if key.endswith("_runner"):
        return None if value is False or _is_line(value) else "one runner label in quotes, or to false"
    if key == "skip_paths":
        fits = isinstance(value, list) and all(map(_is_path, value))
        return None if fits else 'a list of paths from the root, such as ["docs", "**/*.md"], with no "!"'
    if key == "setup":
        return None if isinstance(value, str) and "\0" not in value else "shell commands, between two '''"
    return None if value == "" or _is_line(value) else "one line in quotes"


def _is_line(value: object) -> bool:
    return isinstance(value, str) and bool(value.strip()) and value.isprintable()


def _is_path(value: object) -> bool:
    """Git would take "." for every file, and "!" for part of a name."""
    parts = PurePosixPath(str(value)).parts
    return _is_line(value) and bool(parts) and ".." not in parts and not parts[0].startswith(("/", "!"))
