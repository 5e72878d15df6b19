"""The search job: turns the files and lines that were found into a bounded answer."""

import re
import time
from collections.abc import Iterator

from ....protocol.jobs import Content, Search
from ....protocol.text import counted
from ...runtime import JobError
from ..encodings import is_utf8
from ..page import fill_page, render
from ..paths import Workspace
from ..text import is_binary, wide_encoding
from .lines import MAX_FILE_BYTES, LinePattern
from .ripgrep import narrow
from .skipped import BINARY, NOT_UTF8, WIDE, Skipped
from .walk import Found, find_files

MAX_SECONDS = 45

_MAX_RESULTS = 200
_MORE = "There are more results. Narrow the search with a path, a glob or a more exact pattern."
_LATE = f"The search was stopped after {MAX_SECONDS} s, before its end. Narrow it with a path or a glob."


class _Permitted(Iterator[str]):
    """The paths that are not withheld, with a count of the others passed so far."""

    def __init__(self, files: Iterator[Found]) -> None:
        self._files = files
        self.withheld = 0

    def __next__(self) -> str:
        while (found := next(self._files)).withheld:
            self.withheld += 1
        return found.path


class _InTime(Iterator[Found]):
    """In a huge tree, a part of the answer is worth more than a worker that is ended for its silence."""

    def __init__(self, files: Iterator[Found]) -> None:
        self._files, self._deadline = files, time.monotonic() + MAX_SECONDS
        self.is_late = False
        self.is_empty = True

    def __next__(self) -> Found:
        if time.monotonic() > self._deadline:
            self.is_late = True
            raise StopIteration
        found = next(self._files)
        self.is_empty = False
        return found


def search(job: Search, workspace: Workspace) -> Content:
    skipped = Skipped(workspace)
    files = _InTime(find_files(job, workspace, skipped))
    if job.pattern is None:
        paths = _Permitted(files)
        rows = map(workspace.show, paths)
    else:
        paths = _Permitted(narrow(files, job.pattern))
        rows = _matching_lines(paths, job.pattern, workspace, skipped)
    page = fill_page(rows, job.max_bytes, _MAX_RESULTS)
    has_results = bool(page.rows) or page.next_row is not None
    remarks = skipped.remarks(has_results=has_results)
    if paths.withheld:
        remarks.append(f"Skipped {counted(paths.withheld, 'protected path')}.")
    if files.is_late:
        remarks.insert(0, _LATE)
    if not has_results:
        verdict = "No matches so far." if files.is_late else f"No matches.{_advice(job, files.is_empty)}"
        return Content(render([verdict], remarks, job.max_bytes))
    # Only now is it known how much room the remarks need.
    shown = fill_page(page.rows, job.max_bytes - len(render([], [_MORE, *remarks], job.max_bytes).encode()))
    if page.next_row is not None or shown.next_row is not None:
        remarks.insert(0, _MORE)
    return Content(render(shown.rows, remarks, job.max_bytes))


def _advice(job: Search, had_no_files: bool) -> str:
    if job.pattern is None:
        return ""
    if job.glob and had_no_files:
        return " The glob selects no file."
    if re.search(r"\n|(?<!\\)\\n", job.pattern):
        return " A pattern is matched against one line at a time."
    if re.search(r"(?<!\\)(\[|\((?!\?))", job.pattern):
        return " To match ( or [ itself, put a backslash before it."
    return ""


def _matching_lines(
    paths: Iterator[str], source: str, workspace: Workspace, skipped: Skipped
) -> Iterator[str]:
    pattern = LinePattern(source)
    for path in paths:
        if (data := skipped.read(path, MAX_FILE_BYTES)) is None:
            continue
        if is_binary(data):
            skipped.add(path, WIDE if wide_encoding(data) else BINARY)
            continue
        if not (source.isascii() or is_utf8(data)):
            skipped.add(path, NOT_UTF8)
        try:
            for number, line in pattern.matches(data):
                yield f"{workspace.show(path)}:{number}:{line}"
        except TimeoutError as error:
            raise JobError(
                f"The pattern is too slow on {workspace.show(path)}. "
                "Simplify it, avoiding nested repeats such as (a+)+, or leave that file out with a glob."
            ) from error
