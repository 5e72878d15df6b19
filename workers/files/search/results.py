"""A search's results in the form that was asked for: lines with their context, names or counts."""

import itertools
from collections.abc import Iterable, Iterator

from ....protocol.jobs import Search
from ..paths import Workspace
from .lines import Hit, excerpt

FileHits = tuple[str, Iterator[Hit]]


def results(files: Iterable[FileHits], job: Search, workspace: Workspace) -> Iterator[str]:
    """From `job.offset` on. A matching line and its context are one result."""
    if job.output == "lines":
        hits = ((workspace.show(path), hit) for path, hits in files for hit in hits)
        return _with_context(itertools.islice(hits, job.offset, None), *job.context)
    if job.output == "files":
        rows = (workspace.show(path) for path, hits in files if next(hits, None))
    else:
        rows = (f"{workspace.show(path)}:{count}" for path, hits in files if (count := sum(1 for _ in hits)))
    return itertools.islice(rows, job.offset, None)


def _with_context(hits: Iterator[tuple[str, Hit]], before: int, after: int) -> Iterator[str]:
    """As grep prints them: no line twice, and `--` where lines are left out."""
    last_lines, shown = None, 0
    for (name, hit), following in itertools.pairwise(itertools.chain(hits, [("", Hit([], 0, 0))])):
        is_same_file = hit.lines is last_lines
        start = max(hit.at - before, shown if is_same_file else 0)
        has_gap = (before or after) and last_lines and not (is_same_file and start == shown)
        end = following[1].at if following[1].lines is hit.lines else len(hit.lines)
        last_lines, shown = hit.lines, min(hit.at + 1 + after, end)
        rows = (
            f"{name}:{at + 1}:{excerpt(line, hit.column)}"
            if at == hit.at
            else f"{name}-{at + 1}-{excerpt(line)}"
            for at, line in enumerate(hit.lines[start:shown], start)
        )
        yield "--\n" * bool(has_gap) + "\n".join(rows)
