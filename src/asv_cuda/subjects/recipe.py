"""What to build, run and read, from the command line or from "program" in asv.conf.json."""

import itertools
import math
import os
import re
import shlex
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import PurePath
from typing import Any, NamedTuple, Self

from ..errors import Problem

KEY = "program"
JIT = "jit"
"""In place of a glob, the kernels that are compiled while the commands run."""
TIMEOUT = 600.0
NOT_FROM_THE_BUILD = (
    "A build runs once, so a number that it writes cannot be told from noise. "
    "To gate compile time, give a --run command that compiles and writes the file."
)
_KEYS = "build", "run", "values", "binaries", "timeout", "limit", "turns", "explain"
_LISTS, _NUMBERS = ("run", "values", "binaries"), ("timeout", "limit")
_DIRECTION = re.compile(r"(.+?)=(higher|lower)(?:, *|$)")
_LAUNCHERS = re.compile(r"\w+=.*|-.*|(.*/)?(python[\d.]*|bash|sh|env|uv|run|exec|torchrun|mpirun|\d+)")


class Command(NamedTuple):
    label: str
    """Its part in the names of its series."""
    text: str
    values: str | None
    """The JSON file that it writes, if that is to be read in place of a trace."""
    version: str
    """Of its series. It is the command, so that other steps or sizes are never taken for faster code."""
    higher_is_better: Mapping[str | None, bool] = {}
    """What the user says of its values, by name. None stands for all whose unit leaves it open."""

    @property
    def program(self) -> str:
        """Its file's name: "train.py" for `cd out && N=1 python train.py --steps 20`."""
        return _program(self.text) or "The program"


@dataclass(frozen=True)
class Recipe:
    build: str | None = None
    run: tuple[str, ...] = ()
    values: tuple[str, ...] = ()
    binaries: tuple[str, ...] = ()
    timeout: float | None = None
    limit: float | None = None
    turns: bool | None = None
    """False if whole runs are to alternate."""
    explain: bool | None = None
    """False if no more runs are to be made to explain a failure."""
    alias: str | None = None
    """A name for its one command and its binaries, under which they are compared with other ones."""

    @classmethod
    def saved_in(cls, settings: Mapping[str, Any]) -> Self | None:
        if (saved := settings.get(KEY)) is None:
            return None
        if not isinstance(saved, dict):
            raise Problem(f'"{KEY}" in asv.conf.json must be an object, as in {{"run": ["./train"]}}.')
        fields = {}
        for name, value in saved.items():
            if name not in _KEYS:
                known = ", ".join(_KEYS)
                raise Problem(f'"{KEY}" in asv.conf.json has {name!r}. Its keys are: {known}.')
            if value is not None:
                fields[name] = _typed(name, value)
        return cls(**fields).checked()

    @property
    def measures(self) -> bool:
        return bool(self.run or self.binaries)

    @property
    def built_binaries(self) -> tuple[str, ...]:
        return tuple(glob for glob in self.binaries if glob != JIT)

    @property
    def commands(self) -> list[Command]:
        commands: dict[str, Command] = {}
        for place, text in enumerate(self.run):
            name = self.alias or _label(text)
            numbered = itertools.chain([name], (f"{name}_{number}" for number in itertools.count(2)))
            label = next(label for label in numbered if label not in commands)
            values, directions = _with_directions(
                self.values[place % len(self.values)] if self.values else ""
            )
            commands[label] = Command(label, text, values or None, self.alias or text, directions)
        return list(commands.values())

    def settings(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value is not None and value != ()}

    def over(self, saved: "Recipe | None") -> "Recipe | None":
        """What the options ask for. If they name nothing to measure, they only amend what is saved."""
        if self.measures or (self.settings().keys() - {"explain"} and not saved):
            return self.checked()
        return saved and replace(saved, **self.settings()).checked()

    def checked(self) -> Self:
        if self.values and self.build and not self.run:
            raise Problem(f"--values needs a --run command to write it. {NOT_FROM_THE_BUILD}")
        if not self.measures:
            raise Problem("There is nothing to measure. Name a program with --run, or files with --binaries.")
        if not all(text.strip() for text in (*self.run, *self.binaries)):
            raise Problem("--run or --binaries is empty. Check its quotes and its variables.")
        for text in (self.build or "", *self.run, *self.values, *self.binaries):
            try:
                if b"\0" in os.fsencode(text):
                    raise ValueError("it has a NUL")
            except ValueError as error:
                raise Problem(f"{text!a:.80} cannot be passed to a shell ({error}). Type it again.") from None
        if self.values and (not self.run or len(self.values) not in (1, len(self.run))):
            raise Problem("Give one --values for all the --run commands, or one for each, in their order.")
        for text in self.values:
            _with_directions(text)
        for name in () if self.alias else (*self.values, *self.binaries):
            if name.startswith(("/", "~")) or ".." in PurePath(name).parts:
                raise Problem(
                    f"{name} would be the same for every commit. Name it from the repository's root."
                )
        if self.limit is not None and not 0 <= self.limit < 1:
            raise Problem(f"The limit is {self.limit:g}. Give a fraction under 1, such as 0.02 for 2%.")
        if self.timeout is not None and not 0 < self.timeout < math.inf:
            raise Problem(f"The timeout is {self.timeout:g}. Give it in seconds, such as 900.")
        return self


def _with_directions(text: str) -> tuple[str, dict[str | None, bool]]:
    """Split `FILE:higher`, or `FILE:accuracy=higher,loss=lower`."""
    file, _, said = text.partition(":")
    if said in ("higher", "lower"):
        return file, {None: said == "higher"}
    if not re.search("higher|lower|bigger|smaller|=", said, re.IGNORECASE):
        return text, {}
    # With both forms, a misspelt name would silently take the other direction.
    if _DIRECTION.sub("", said) or re.search(r"(^|,) *(higher|lower),", said):
        raise Problem(
            f"--values {text} cannot be read. Write {file}:higher or {file}:lower, "
            f"or name each value, as in {file}:accuracy=higher,loss=lower."
        )
    return file, {name: direction == "higher" for name, direction in _DIRECTION.findall(said)}


def _typed(name: str, value: Any) -> Any:
    if name in _LISTS:
        listed, wanted = [value] if isinstance(value, str) else value, "a list of texts"
        if isinstance(listed, list) and all(isinstance(item, str) for item in listed):
            return tuple(map(_with_pairs_joined, listed))
    elif name in _NUMBERS:
        wanted = "a number, with no quotes"
        if type(value) in (int, float):
            return value
    elif name in ("turns", "explain"):
        wanted = "true or false, with no quotes"
        if isinstance(value, bool):
            return value
    else:
        wanted = "one command, in quotes"
        if isinstance(value, str):
            return _with_pairs_joined(value)
    raise Problem(f'"{name}" of "{KEY}" in asv.conf.json is {value!r:.80}. Write {wanted}.')


def _with_pairs_joined(text: str) -> str:
    """JSON writes an emoji as two surrogates, which json5 leaves apart before its release 0.18."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")


def _program(command: str) -> str:
    try:
        words = shlex.split(re.sub(r"^\s*cd\s+\S+\s*(&&|;)", "", command))
    except ValueError as error:
        raise Problem(f"The command {command!r} cannot be read ({error}). Check its quotes.") from None
    return PurePath(next((word for word in words if not _LAUNCHERS.fullmatch(word)), "")).name


def _label(command: str) -> str:
    name = re.sub(r"\.(py|sh)$", "", _program(command))
    return re.sub(r"\W+", "_", name, flags=re.ASCII)[:40].strip("_") or "program"
