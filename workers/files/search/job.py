"""The search job: turns the files and lines that were found into a bounded answer."""

import itertools
import re
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

from ....protocol.jobs import Content, Search
from ....protocol.text import counted
from ...runtime import JobError
from ..encodings import is_utf8
from ..page import fill_page, render
from ..paths import Workspace
from ..text import is_binary, wide_encoding
from .lines import MAX_FILE_BYTES, Hit, LinePattern
from .results import results
from .ripgrep import narrow
from .skipped import BINARY, NOT_UTF8, WIDE, Skipped
from .walk import Found, find_files

MAX_SECONDS = 45

_LATE = f"The search was stopped after {MAX_SECONDS} s, before its end. Narrow it with a path or a glob."
_TOO_WIDE = "The first result does not fit with its context. Ask for less context."

T = TypeVar("T")


class _Progress:
    """What a search has met so far."""

    def __init__(self) -> None:
        self.deadline = time.monotonic() + MAX_SECONDS
        self.is_late = False
        self.has_files = False
        self.withheld = 0

    def in_time(self, items: Iterable[T]) -> Iterator[T]:
        """In a huge tree, a part of the answer is worth more than a worker that is ended for its silence."""
        for item in items:
            if time.monotonic() > self.deadline:
                self.is_late = True
                return
            self.has_files = True
            yield item

    def permitted(self, files: Iterable[Found]) -> Iterator[str]:
        for found in files:
            if found.withheld:
                self.withheld += len(found.paths)
            else:
                yield from self.in_time(found.paths)


def search(job: Search, workspace: Workspace) -> Content:
    skipped, progress = Skipped(workspace), _Progress()
    page = fill_page(_results(job, workspace, skipped, progress), job.max_bytes, job.limit)
    has_results = bool(page.rows) or page.next_row is not None
    remarks = skipped.remarks(has_results=has_results)
    if progress.withheld:
        remarks.append(f"Skipped {counted(progress.withheld, 'protected path')}.")
    if progress.is_late:
        remarks.insert(0, _LATE)
    if not has_results:
        verdict = "No matches so far." if progress.is_late else _nothing_found(job, progress.has_files)
        return Content(render([verdict], remarks, job.max_bytes))
    # Only now is it known how much room the remarks need.
    needed = render([], [_how_to_go_on(job, len(page.rows)), *remarks], job.max_bytes)
    shown = fill_page(page.rows, job.max_bytes - len(needed.encode()))
    if page.next_row is not None or shown.next_row is not None:
        remarks.insert(
            0, _how_to_go_on(job, len(shown.rows)) if shown.rows or not any(job.context) else _TOO_WIDE
        )
    return Content(render(shown.rows, remarks, job.max_bytes))


def _results(job: Search, workspace: Workspace, skipped: Skipped, progress: _Progress) -> Iterator[str]:
    files = progress.in_time(find_files(job, workspace, skipped))
    if job.pattern is None:
        return map(workspace.show, itertools.islice(progress.permitted(files), job.offset, None))
    pattern = LinePattern(job.pattern, is_multiline=job.is_multiline)
    paths = progress.permitted(files if job.is_multiline else narrow(files, job.pattern, progress.deadline))
    return results(((path, _hits(path, pattern, workspace, skipped)) for path in paths), job, workspace)


def _how_to_go_on(job: Search, count: int) -> str:
    return (
        f"Cut after {counted(count, 'result')}; there are more. Narrow the search with a path, a glob or a "
        f"more exact pattern, or go on with offset={job.offset + count}."
    )


def _nothing_found(job: Search, had_files: bool) -> str:
    if job.offset:
        return f"No matches after the first {job.offset}."
    return f"No matches.{_advice(job, job.pattern, had_files) if job.pattern else ''}"


def _advice(job: Search, pattern: str, had_files: bool) -> str:
    if job.file_type and not had_files:
        return f" No file is of the type {job.file_type}{' and fits the glob' * bool(job.glob)}."
    if job.glob and not had_files:
        return " The glob selects no file."
    if re.search(r"\n|(?<!\\)\\n", pattern) and not job.is_multiline:
        return " A pattern is matched against one line at a time, unless multiline is true."
    if re.search(r"(?<!\\)(\[|\((?!\?))", pattern):
        return " To match ( or [ itself, put a backslash before it."
    return ""


def _text(path: str, pattern: LinePattern, skipped: Skipped) -> str:
    """Empty for a file that is skipped."""
    data = skipped.read(path, MAX_FILE_BYTES) or b""
    if is_binary(data):
        skipped.add(path, WIDE if wide_encoding(data) else BINARY)
        return ""
    if not (pattern.source.isascii() or is_utf8(data)):
        skipped.add(path, NOT_UTF8)
    return data.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")


def _hits(path: str, pattern: LinePattern, workspace: Workspace, skipped: Skipped) -> Iterator[Hit]:
    try:
        yield from pattern.matches(_text(path, pattern, skipped))
    except TimeoutError as error:
        raise JobError(
            f"The pattern is too slow on {workspace.show(path)}. "
            "Simplify it, avoiding nested repeats such as (a+)+, or leave that file out with a glob."
        ) from error
