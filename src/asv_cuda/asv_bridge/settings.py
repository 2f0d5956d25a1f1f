"""Read the bytes of an asv.conf.json. What asv would fail on, or misread, gets a message with the cure."""

import copy
import functools
import json
import re
import sys
from collections.abc import Callable, Collection, Iterator
from typing import Any

import json5

from ..errors import Problem

# A backslash that begins none of JSON's escapes is dropped. The first branch steps over those that do.
_BACKSLASH = re.compile(r"""(\\(?:["'\\/bfnrt\r\n]|u[0-9a-fA-F]{4}))|\\""")
_UTF_8 = "Save it as UTF-8, the only encoding that asv reads."
_SYNTAX_CURES = {
    r"\x00": _UTF_8,
    r"[\u2018\u2019\u201c\u201d\u201e]": 'Replace the curly quotes with straight ones (").',
    r"```": "Remove the lines of backticks.",
    r"\b(True|False|None|TRUE|FALSE)\b": "Write true, false and null in lower case.",
    r"^\s*#|,\s*#": "Begin a comment with //, not #.",
    r"\\": "Write / between folders, and \\\\ for any other backslash.",
}
ADDRESS = 'the site\'s address, such as "https://example.org/benchmarks/"'
_INPUTS, _OUTPUTS = ("repo", "repo_subdir", "benchmark_dir"), ("env_dir", "results_dir", "html_dir")


def _is(*kinds: type | None) -> Callable[[Any], bool]:
    return lambda value: (None if value is None else type(value)) in kinds


def _is_list_of(*kinds: type | None) -> Callable[[Any], bool]:
    return lambda value: isinstance(value, list) and all(map(_is(*kinds), value))


def is_address(value: Any) -> bool:
    return (
        isinstance(value, str)
        and bool(re.fullmatch(r"https?://[^\s/?#][^\s?#]*", value))
        and value.isprintable()
    )


_KINDS: list[tuple[tuple[str, ...], Callable[[Any], bool], str]] = [
    (("version",), lambda value: value == 1, "1, with no quotes"),
    (("repo",), lambda value: isinstance(value, str) and bool(value), 'a path or a URL, such as "."'),
    (("benchmark_dir", *_OUTPUTS), _is(str), "a path in quotes"),
    (
        ("project", "project_url", "show_commit_url", "repo_subdir", "environment_type", "dvcs"),
        _is(str, None),
        "text in quotes",
    ),
    (("branches",), lambda value: _is_list_of(str, None)(value) and bool(value), 'a list, such as ["main"]'),
    (("plugins",), _is_list_of(str), 'a list, such as [".asv_cuda.plugin"]'),
    (("pythons",), _is_list_of(str), 'a list of versions in quotes, such as ["3.12"]'),
    (
        ("build_command", "install_command", "uninstall_command"),
        lambda value: _is(str, None)(value) or _is_list_of(str)(value),
        "a list of commands in quotes",
    ),
    (("matrix", "regressions_first_commits", "regressions_thresholds"), _is(dict, None), "an object: {...}"),
    (("program",), _is(dict, None), 'an object, such as {"run": ["./train"]}'),
    (("include", "exclude"), _is_list_of(dict), "a list of objects: [{...}]"),
    (("hash_length", "build_cache_size"), _is(int), "a whole number, with no quotes"),
    (("install_timeout", "default_benchmark_timeout"), _is(int, float, None), "seconds, with no quotes"),
    (("gate_all",), _is(bool), "true or false, with no quotes"),
    (("site_url",), lambda value: not value or is_address(value), ADDRESS),
]
_EXPECTED = {key: (fits, wanted) for keys, fits, wanted in _KINDS for key in keys}


def print_warning(warning: str) -> None:
    print(f"Warning: {warning}", file=sys.stderr)


def read_settings(
    data: bytes,
    name: str,
    *,
    only: Collection[str] | None = None,
    warn: Callable[[str], object] = print_warning,
) -> dict[str, Any]:
    """The settings as asv would read them. `name` is how messages refer to the file.

    `warn` gets what asv accepts and the writer is unlikely to have meant. With `only`, just those keys are
    checked and nothing is warned of. That is for a commit's copy, which can no longer be edited.
    """
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise Problem(f"{name} is not UTF-8. {_UTF_8}") from None
    settings, repeated = _parse(text, name)
    escaped = _BACKSLASH.sub(lambda found: found[1] or "\\\\", text)
    as_typed = settings if escaped == text else _parse(escaped, name)[0]

    for key in _EXPECTED if only is None else [key for key in only if key in _EXPECTED]:
        fits, wanted = _EXPECTED[key]
        if key in ("version", "repo") and key not in settings:
            raise Problem(f'{name} has no "{key}". Add it, as {wanted}.')
        if key in settings and not fits(settings[key]):
            raise Problem(f'"{key}" in {name} is {json.dumps(settings[key]):.80}. Write {wanted}.')
        if key in _INPUTS and _has_backslash(as_typed.get(key)):
            raise Problem(_not_a_separator(key, name))
    if only is None:
        for key in repeated:
            warn(f'{name} gives "{key}" twice, and only the last counts. Keep one.')
        for warning in _likely_mistakes(settings, as_typed, name):
            warn(warning)
    return settings


def _parse(text: str, name: str) -> tuple[dict[str, Any], list[str]]:
    """The settings, and the keys that some object gives twice with different values."""
    if not text.strip():
        raise Problem(f"{name} is empty. Restore it from git, or delete it and run `asv-cuda init`.")
    try:
        settings, repeated = copy.deepcopy(_loaded(text))
    except (ValueError, RecursionError) as error:
        raise Problem(f"{name} cannot be read{_syntax_fault(text, str(error))}") from None
    if not isinstance(settings, dict):
        raise Problem(f"{name} cannot be read: it is not an object. Put the settings between {{ and }}.")
    return settings, repeated


@functools.cache
def _loaded(text: str) -> tuple[Any, list[str]]:
    """Cached, since json5 is slow, and the working tree and both commits mostly have the same text."""
    repeated: list[str] = []

    def to_dict(pairs: Any) -> dict[str, Any]:
        found = dict(pairs := list(pairs))
        repeated.extend(key for key, value in pairs if found[key] != value)
        return found

    return json5.loads(text, object_pairs_hook=to_dict), list(dict.fromkeys(repeated))


def _syntax_fault(text: str, error: str) -> str:
    if not (place := re.match(r"<string>:(\d+) (.*)", error, re.DOTALL)):
        return f" ({error}). Write it as JSON."
    # A quote that is not closed, or a missing comma, is noticed on the next line.
    nearby = text.split("\n")[max(int(place[1]) - 2, 0) : int(place[1])][::-1]
    cures = (cure for line in nearby for pattern, cure in _SYNTAX_CURES.items() if re.search(pattern, line))
    cure = next(cures, "Look for a missing comma, quote or bracket there, or on the line before.")
    found = "".join(each if each.isprintable() else ascii(each)[1:-1] for each in place[2])
    return f" at line {place[1]} ({found}). {cure}"


def _has_backslash(path: Any) -> bool:
    """In "a\\benchmarks", JSON takes the backslash and the b for one control character."""
    return isinstance(path, str) and bool(re.search(r"[\\\x00-\x1f]", path))


def _not_a_separator(key: str, name: str) -> str:
    return f'"{key}" in {name} has a backslash, which separates nothing on Linux. Write / between folders.'


def _likely_mistakes(settings: dict[str, Any], as_typed: dict[str, Any], name: str) -> Iterator[str]:
    for key, value in settings.items():
        if key in _OUTPUTS and _has_backslash(as_typed.get(key)):
            yield _not_a_separator(key, name)
        elif repr(as_typed.get(key)) != repr(value):
            yield f'"{key}" in {name} has a single backslash, which is dropped. Write \\\\ to keep one.'
        if key not in _EXPECTED and (meant := re.sub(r"[ -]", "_", key.strip().lower())) in _EXPECTED:
            yield f'"{key}" in {name} is ignored. Write "{meant}".'
