"""Using ripgrep to rule out files that cannot match.

It never descends: walking by itself it would open withheld files, and drop others by its own reading of the
ignore rules. Its pattern is widened wherever its regular expressions mean something else than ours.
"""

import os
import re
import shutil
import stat
import subprocess
import time
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor

from .walk import Found

_FIRST_BATCH_FILES = 2000  # A search with many matches ends within it.
_MAX_BATCH_FILES = 16_000
_MAX_ARGUMENTS = 2000
_RUNNING = 2  # One has work while the other starts or ends.
_OPTIONS = (
    *("--files-with-matches", "--null", "--no-config", "--text", "--encoding=none", "--no-unicode"),
    *("--max-depth=1", "--no-ignore", "--hidden"),
    r"--regexp=\x00",  # A file with a NUL is kept so that it is reported as skipped.
)
_SHARED_SYNTAX = re.compile(
    r"""
      [^\\\[({]                                                # a literal or an operator
    | \\ [bdDsSwWt] | \\ [^\w<>]                               # an escape
    | \[ (?: \\ [dswt] | \\ \W | [^\\\[\]&~-] | -(?!-) )+ \]   # a class without set operations
    | \( (?!\?) | \(\?:                                        # a group without flags
    | \{ \d+ (?:,\d*)? \}                                      # a count
    """,
    re.VERBOSE,
)
_CLASS = re.compile(r"\.|\\[dDsSwW]|\[.+")
_DISPUTED_CHARACTER = r"[\x1c-\x1f\x80-\xff]{1,4}"  # It may be a letter or a space to us, or not UTF-8.
_FOLDED_FROM_BEYOND_ASCII = frozenset("iksIKS")  # As the Kelvin sign is to k.
_ANCHORS = {"^": r"^(?:\xef\xbb\xbf)?", "$": r"\r?$", r"\b": "(?:)"}


def narrow(files: Iterator[Found], pattern: str, deadline: float) -> Iterator[Found]:
    """`files` in the same order, less some in which `pattern` matches no line."""
    if not ((program := shutil.which("rg")) and (widened := _widened(pattern))):
        yield from files
        return
    command = [program, *_OPTIONS, f"--regexp={widened}", "--"]
    running = deque[Future[list[Found]]]()
    with ThreadPoolExecutor(_RUNNING) as pool:  # The walk goes on meanwhile.
        for number, batch in enumerate(_batches(files)):
            running.append(pool.submit(_candidates, command, batch, deadline))
            if number == 0 or len(running) > _RUNNING:
                yield from running.popleft().result()
        for future in running:
            yield from future.result()


def _widened(pattern: str) -> str | None:
    """A pattern on bytes that matches at least the lines that ours does, if that is sure."""
    flags = "(?i)" * pattern.startswith("(?i)")
    tokens = _SHARED_SYNTAX.findall(pattern.removeprefix(flags))
    if not (pattern.isascii() and pattern.isprintable() and flags + "".join(tokens) == pattern):
        return None

    def widen(token: str) -> str:
        if _CLASS.fullmatch(token) or (flags and token in _FOLDED_FROM_BEYOND_ASCII):
            return f"(?:{token}|{_DISPUTED_CHARACTER})"
        if token[0] == "\\" and not token[1].isalpha():  # It refuses needless escapes, such as \/.
            return rf"\x{ord(token[1]):02x}"
        return _ANCHORS.get(token, token)

    return f"(?{'i' * bool(flags)}:{''.join(map(widen, tokens))})"


def _batches(files: Iterator[Found]) -> Iterator[list[Found]]:
    batch: list[Found] = []
    count, size = 0, _FIRST_BATCH_FILES
    for found in files:
        batch.append(found)
        count += len(found.paths)
        if count >= size or len(batch) == _MAX_ARGUMENTS:
            yield batch
            batch, count, size = [], 0, min(2 * size, _MAX_BATCH_FILES)
    yield batch


def _candidates(command: list[str], batch: list[Found], deadline: float) -> list[Found]:
    folders = {found.whole_folder for found in batch if found.whole_folder}
    loose = (path for found in batch if not (found.whole_folder or found.withheld) for path in found.paths)
    files = set(filter(_is_regular, loose))
    if (matching := _with_matches(command, [*folders, *files], deadline)) is None:
        return batch
    ruled_out = files - matching
    return [
        found._replace(paths=[path for path in found.paths if path in matching or not found.whole_folder])
        for found in batch
        if not (matching.isdisjoint(found.paths) if found.whole_folder else ruled_out.issuperset(found.paths))
    ]


def _is_regular(path: str) -> bool:
    """ripgrep follows any link when it is given the path."""
    try:
        return stat.S_ISREG(os.lstat(path).st_mode)
    except OSError:
        return False


def _with_matches(command: list[str], paths: list[str], deadline: float) -> set[str] | None:
    """None if it refused the pattern, or did not finish."""
    if not paths:  # It would search the current folder.
        return set()
    try:
        answer = subprocess.run(
            [*command, *paths],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=deadline - time.monotonic(),
        )
    except (OSError, subprocess.TimeoutExpired):
        return None
    if answer.returncode not in (0, 1) or answer.stderr:
        return None
    return set(os.fsdecode(answer.stdout).split("\0"))
