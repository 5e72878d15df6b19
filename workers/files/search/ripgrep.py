"""Using ripgrep to rule out files that cannot match.

It is handed files, never folders: walking by itself it would open withheld files, and drop others by its
own reading of the ignore rules. It is believed only where its regular expressions mean what ours do.
"""

import itertools
import os
import re
import shutil
import stat
import subprocess
from collections.abc import Iterator

from .lines import MAX_FILE_BYTES
from .walk import Found

_BATCH_FILES = 2000
_OPTIONS = ("--files-with-matches", "--null", "--no-config", "--text", "--encoding=none")
_SHARED_SYNTAX = re.compile(
    r"""
    (?: \(\?i\) )?
    (?: [^\\\[({]                                                # a literal or an operator
      | \\ [bdDsSwWt] | \\ [^\w<>]                               # an escape
      | \[ (?: \\ [dswt] | \\ \W | [^\\\[\]&~-] | -(?!-) )+ \]   # a class without set operations
      | \( (?!\?) | \(\?:                                        # a group without flags
      | \{ \d+ (?:,\d*)? \}                                      # a count
    )*
    """,
    re.VERBOSE,
)
# The engines differ on invalid UTF-8, a BOM, and which characters are letters or spaces. A file
# with a NUL is kept so that it is reported as skipped.
_DISPUTED_BYTES = r"\x00\x1c-\x1f\x80-\xff"


def narrow(files: Iterator[Found], pattern: str) -> Iterator[Found]:
    """`files` in the same order, less some in which `pattern` matches no line."""
    program = shutil.which("rg")
    if not (program and pattern.isascii() and pattern.isprintable() and _SHARED_SYNTAX.fullmatch(pattern)):
        yield from files
        return
    # Our lines end before a carriage return. So would ripgrep's with --crlf, but "." would skip lone ones.
    disputed = _DISPUTED_BYTES + (r"\r" if "$" in pattern else "")
    command = [program, *_OPTIONS, f"--regexp={pattern}", f"--regexp=(?-u:[{disputed}])", "--"]
    while batch := list(itertools.islice(files, _BATCH_FILES)):
        paths = [found.path for found in batch if not found.withheld and _is_searchable(found.path)]
        ruled_out = _without_matches(command, paths)
        yield from (found for found in batch if found.path not in ruled_out)


def _is_searchable(path: str) -> bool:
    """ripgrep follows any link, and reads any amount, when it is given the path."""
    try:
        status = os.lstat(path)
    except OSError:
        return False
    return stat.S_ISREG(status.st_mode) and status.st_size <= MAX_FILE_BYTES


def _without_matches(command: list[str], paths: list[str]) -> set[str]:
    if not paths:  # It would search the current folder.
        return set()
    try:
        answer = subprocess.run([*command, *paths], stdin=subprocess.DEVNULL, capture_output=True)
    except OSError:
        return set()
    if answer.returncode not in (0, 1) or answer.stderr:  # It refused the pattern, or did not finish.
        return set()
    return set(paths).difference(os.fsdecode(answer.stdout).split("\0"))
