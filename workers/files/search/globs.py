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


def compile_glob(pattern: str | None, root: Path) -> Callable[[str], bool]:
    """A test for absolute paths below `root`. A leading "!" inverts it."""
    if not pattern:
        return lambda _: True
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
