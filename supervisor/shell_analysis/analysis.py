"""The entry point of shell analysis: from the text of a command to what it would do."""

import functools
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from .flow import Flow
from .limits import MAX_CHARACTERS, TOO_DEEP
from .readers import READERS
from .script import Script

_NOT_TEXT = re.compile("[\0\ud800-\udfff]")


def inspect_command(command: str, folder: Path, env: Mapping[str, str]) -> Script:
    """What bash would do if started in `folder` with `env`. Runs nothing, and never raises."""
    return _inspect_alone(command) if command in READERS else _inspect(command, folder, env)


@functools.cache
def _inspect_alone(reader: str) -> Script:
    """Without arguments a reader names no path, so the answer is the same everywhere."""
    return _inspect(reader, Path("/"), {})


def _inspect(command: str, folder: Path, env: Mapping[str, str]) -> Script:
    if fault := _fault_in(command):
        return Script(command, (), fault, mentions_in([command[: 4 * MAX_CHARACTERS]]))
    flow = Flow(str(folder), env)
    try:
        flow.follow(command)
    except RecursionError:  # Each kind of nesting has its limit, but the kinds multiply.
        flow.unparsed = TOO_DEEP
    parts = tuple(found.part() for found in flow.commands.findings)
    mentions = mentions_in([command, *(spelling for part in parts for spelling in part.spellings)])
    return Script(command, parts, flow.unparsed, mentions, tuple(map(Path, flow.commands.builtins.visited)))


def _fault_in(command: str) -> str | None:
    if len(command) > MAX_CHARACTERS:
        return f"it is longer than {MAX_CHARACTERS:,} characters"
    return "it has a NUL or a broken character in it" if _NOT_TEXT.search(command) else None


_RUN = re.compile(r"[\w./+@-]+")
_NAME = re.compile(r"[\w.+-]+")
_WORD = re.compile(r"\w+")
_NO_QUOTES = str.maketrans("", "", "'\"\\^")


def mentions_in(texts: Iterable[str]) -> frozenset[str]:
    """Every name in the texts. Permission rules fall back on these when a command cannot be resolved.

    `/usr/lib/git-core` yields itself, `git-core` and `git`; so do `g"i"t` and `\\ngit`.
    """
    text = " ".join(dict.fromkeys(texts))
    if text.replace(" ", "").isalnum():
        return frozenset(text.split())
    unescaped = text.replace("\\\n", "").replace("\\n", " ").replace("\\t", " ")
    runs = set(_RUN.findall(f"{text} {text.translate(_NO_QUOTES)} {unescaped.translate(_NO_QUOTES)}"))
    joined = " ".join(runs)
    return frozenset(runs.union(_NAME.findall(joined), _WORD.findall(joined)))
