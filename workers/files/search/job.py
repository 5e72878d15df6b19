"""Turning the files found into a bounded answer."""

import time
from collections.abc import Iterator

from ....protocol.jobs import Content, Search
from ....protocol.text import counted
from ...runtime import JobError
from ..disk import read_if_possible
from ..page import REMARK_BYTES, fill_page, render
from ..paths import Workspace
from ..text import is_binary
from .lines import MAX_FILE_BYTES, LinePattern
from .ripgrep import narrow
from .walk import Found, find_files

MAX_SECONDS = 45

_MAX_RESULTS = 200
_NO_FILES = "No matches. Ignored files are left out; to include an ignored folder, give it as path."
_NO_LINES = f"{_NO_FILES} Binary files and those over {MAX_FILE_BYTES >> 20} MiB are not searched."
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

    def __next__(self) -> Found:
        if time.monotonic() > self._deadline:
            self.is_late = True
            raise StopIteration
        return next(self._files)


def search(job: Search, workspace: Workspace) -> Content:
    files = _InTime(find_files(job, workspace))
    if job.pattern is None:
        paths = _Permitted(files)
        rows, no_rows = map(workspace.show, paths), _NO_FILES
    else:
        paths = _Permitted(narrow(files, job.pattern))
        rows, no_rows = _matching_lines(paths, LinePattern(job.pattern), workspace), _NO_LINES
    page = fill_page(rows, job.max_bytes - REMARK_BYTES, _MAX_RESULTS)
    remarks = [f"Skipped {counted(paths.withheld, 'protected path')}."] if paths.withheld else []
    if files.is_late:
        return Content(render(page.rows or ["No matches so far."], [*remarks, _LATE], job.max_bytes))
    if page.next_row is not None:
        return Content(render(page.rows, [*remarks, _MORE], job.max_bytes))
    return Content(render(page.rows or [no_rows], remarks, job.max_bytes))


def _matching_lines(paths: Iterator[str], pattern: LinePattern, workspace: Workspace) -> Iterator[str]:
    for path in paths:
        data = read_if_possible(path, MAX_FILE_BYTES)
        if data is None or is_binary(data):
            continue
        try:
            for number, line in pattern.matches(data):
                yield f"{workspace.show(path)}:{number}:{line}"
        except TimeoutError as error:
            raise JobError(
                f"The pattern is too slow on {workspace.show(path)}. "
                "Simplify it, avoiding nested repeats such as (a+)+, or leave that file out with a glob."
            ) from error
