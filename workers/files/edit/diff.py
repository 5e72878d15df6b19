"""The unified diff that reports a change."""

import os
from collections.abc import Iterator
from pathlib import Path

from ....protocol.jobs import Difference, FileDiff
from ..disk import digest
from ..encodings import to_utf8
from ..page import fill_page
from ..text import BOM, clip, decode, is_binary, split_lines, without_end
from .align import differences

_CONTEXT_LINES = 3
_MAX_DIFFERENCES = 200
_CUT = "\\ The rest of this diff is left out"


def file_diff(
    path: Path, before: bytes | None, after: bytes | None, max_bytes: int, codec: str | None = None
) -> FileDiff:
    old, new = (_lines(data and to_utf8(data, codec, path.name)) for data in (before, after))
    found = differences(old, new)
    rows = (clip(without_end(row), max_bytes) for group in _groups(found) for row in _hunk(old, new, group))
    page = fill_page(rows, max_bytes)
    return FileDiff(
        path=os.fsencode(path),
        added=sum(difference.new_end - difference.new_start for difference in found),
        removed=sum(difference.old_end - difference.old_start for difference in found),
        hunks="".join(f"{row}\n" for row in (page.rows if page.next_row is None else [*page.rows, _CUT])),
        digest_before=None if before is None else digest(before),
        digest_after=None if after is None else digest(after),
        differences=tuple(found) if len(found) <= _MAX_DIFFERENCES else (_spanning(found),),
    )


def line_counts(before: bytes | None, after: bytes | None) -> tuple[int, int]:
    """Those added, and those removed."""
    found = differences(_lines(before), _lines(after))
    return sum(one.new_end - one.new_start for one in found), sum(
        one.old_end - one.old_start for one in found
    )


def exact_hunks(before: bytes, after: bytes) -> bytes:
    """Whole, and with every byte as it is in the files."""
    old, new = (split_lines(data.decode("latin-1")) for data in (before, after))
    rows = (row for group in _groups(differences(old, new)) for row in _hunk(old, new, group))
    return "".join(row.removesuffix("\n") + "\n" for row in rows).encode("latin-1")


def _spanning(found: list[Difference]) -> Difference:
    return Difference(found[0].old_start, found[-1].old_end, found[0].new_start, found[-1].new_end)


def _lines(data: bytes | None) -> list[str]:
    return [] if data is None or is_binary(data) else split_lines(decode(data).removeprefix(BOM))


def _groups(found: list[Difference]) -> Iterator[list[Difference]]:
    """Differences whose context would touch share a hunk."""
    group: list[Difference] = []
    for difference in found:
        if group and difference.old_start - group[-1].old_end > 2 * _CONTEXT_LINES:
            yield group
            group = []
        group.append(difference)
    if group:
        yield group


def _hunk(old: list[str], new: list[str], group: list[Difference]) -> Iterator[str]:
    first, last = group[0], group[-1]
    leading = min(_CONTEXT_LINES, first.old_start)
    trailing = min(_CONTEXT_LINES, len(old) - last.old_end)
    old_range = _range(first.old_start - leading, last.old_end + trailing)
    new_range = _range(first.new_start - leading, last.new_end + trailing)
    yield f"@@ -{old_range} +{new_range} @@"
    shown = first.old_start - leading
    for difference in group:
        yield from _marked(" ", old[shown : difference.old_start])
        yield from _marked("-", old[difference.old_start : difference.old_end])
        yield from _marked("+", new[difference.new_start : difference.new_end])
        shown = difference.old_end
    yield from _marked(" ", old[shown : shown + trailing])


def _range(start: int, end: int) -> str:
    # The format numbers an empty range by the line before it.
    return f"{start + 1 if end > start else start},{end - start}"


def _marked(mark: str, lines: list[str]) -> Iterator[str]:
    for line in lines:
        yield mark + line
        if not line.endswith("\n"):
            yield "\\ No newline at end of file"
