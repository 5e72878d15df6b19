"""Compiling the glob that narrows a search."""

import itertools
import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from wcmatch import glob
from wcmatch._wcparse import PatternLimitException  # Documented, but exported nowhere else.

from ...runtime import JobError
from ..lookalikes import appearance

_FLAGS = glob.GLOBSTAR | glob.BRACE | glob.DOTGLOB | glob.CASE
_BRACKETS = re.compile(r"((?<!\\)\[+[^\]/]*\]+)")
_MAX_BRACKETS = 6
_NO_PLAIN_NAME = re.compile(r"^\.*$|^!|[*?]")
# ripgrep's names for the types of file that are more than an extension of the same name.
_TYPES = {
    name: extensions
    for names, extensions in {
        "c": "c h",
        "cpp": "cpp cc cxx h hh hpp hxx inl",
        "csharp": "cs",
        "css": "css scss",
        "elixir": "ex exs eex heex",
        "haskell": "hs lhs",
        "html": "html htm ejs",
        "js javascript": "js jsx mjs cjs vue",
        "kotlin": "kt kts",
        "md markdown": "md markdown mdx",
        "perl": "pl pm t",
        "protobuf": "proto",
        "py python": "py pyi",
        "ruby": "rb rake gemspec",
        "rust": "rs",
        "sh shell": "sh bash zsh ksh",
        "tf terraform": "tf tfvars",
        "ts typescript": "ts tsx mts cts",
        "yaml": "yaml yml",
    }.items()
    for name in names.split()
}


def selection(pattern: str | None, file_type: str | None, root: Path) -> Callable[[str], bool] | None:
    """A test for absolute paths below `root`, or None if all pass."""
    matches = _compile_glob(pattern, root) if pattern else None
    if not file_type:
        return matches
    suffixes = tuple(f".{one}" for one in _TYPES.get(file_type, file_type.removeprefix(".")).split())
    return lambda path: path.endswith(suffixes) and (matches is None or matches(path))


def _compile_glob(pattern: str, root: Path) -> Callable[[str], bool]:
    """A leading "!" inverts it."""
    prefix = f"{str(root).rstrip('/')}/"
    inverted = pattern.startswith("!")
    written = pattern.removeprefix("!")
    relative = written.removeprefix(prefix).removeprefix("./")
    if relative.startswith(("/", "../")):
        raise JobError(f"The glob {pattern!r} points outside the folder searched. Give its folder as path.")
    if written.endswith("/"):
        relative += "**"
    readings = list(_readings(appearance(relative)))
    if os.path.isdir(prefix + relative):
        readings.append(f"{glob.escape(appearance(relative))}/**")
    try:
        regexes, _ = glob.translate(readings, flags=_FLAGS | (glob.MATCHBASE if relative == written else 0))
    except PatternLimitException as error:
        raise JobError(f"The braces in {pattern!r} make too many patterns. Use * instead.") from error
    union = re.compile("|".join(regexes))
    return lambda path: bool(union.fullmatch(appearance(path[len(prefix) :]))) != inverted


def _readings(pattern: str) -> Iterator[str]:
    """Brackets may be a set of characters, as in *.[ch], or part of a name, as in app/[lang]."""
    pieces = _BRACKETS.split(pattern, _MAX_BRACKETS)
    choices = [(piece, glob.escape(piece)) if index % 2 else (piece,) for index, piece in enumerate(pieces)]
    return map("".join, itertools.product(*choices))


def folder_named_by(pattern: str | None, root: Path) -> Path:
    """The deepest folder that the glob spells out from its start. Nothing outside it can match."""
    *names, _ = (pattern or "").removeprefix(f"{root}/").removeprefix("./").split("/")
    for name in names:
        folder = root / name
        if _NO_PLAIN_NAME.search(name) or os.path.islink(folder) or not os.path.isdir(folder):
            break
        root = folder
    return root
