"""The glob that narrows a search."""

import re
from collections.abc import Callable
from pathlib import Path

from wcmatch import glob
from wcmatch._wcparse import PatternLimitException  # Documented, but exported nowhere else.

from ...runtime import JobError

_FLAGS = glob.GLOBSTAR | glob.BRACE | glob.DOTGLOB | glob.CASE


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
    try:
        regexes, _ = glob.translate(relative, flags=_FLAGS | (glob.MATCHBASE if relative == written else 0))
    except PatternLimitException as error:
        raise JobError(f"The braces in {pattern!r} make too many patterns. Use * instead.") from error
    union = re.compile("|".join(regexes))
    return lambda path: bool(union.fullmatch(path[len(prefix) :])) != inverted
