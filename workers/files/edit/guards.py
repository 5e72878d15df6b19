"""Edit guards: refusing a change that would lose a file's content or damage it."""

import codecs
import json
from collections.abc import Iterable, Iterator

from ....protocol.jobs import Seen
from ....protocol.text import listed
from ...runtime import JobError
from ..disk import digest
from ..encodings import ADVICE, is_utf8, to_utf8
from ..paths import is_notebook
from ..text import BOM, decode, is_binary, require_text, split_lines, wide_encoding

_MAX_RANGES_NAMED = 10
_LONG_LINE_CHARS = 1000
_TO_DISCARD = "To replace it unseen, use remove_path first."


def require_seen(data: bytes, seen: Seen | None, name: str) -> None:
    if data == codecs.BOM_UTF8:
        return
    if seen and seen.digest != digest(data):
        raise JobError(f"{name} has changed since you read it; read it again.")
    data = to_utf8(data, seen and seen.encoding, name)
    if is_binary(data) and not wide_encoding(data):
        raise JobError(f"{name} is a binary file. {_TO_DISCARD}")
    require_text(data, name)
    if not is_utf8(data):
        raise JobError(f"{name} is not UTF-8. {ADVICE} Once it is read so, write_file keeps that encoding.")
    lines = split_lines(decode(data).removeprefix(BOM))
    if gaps := list(_gaps(seen.lines if seen else (), len(lines))):
        ranges = [f"start_line={start + 1} end_line={end}" for start, end in gaps]
        as_json = 'encoding="utf-8" and ' * is_notebook(name)  # Its cells are not all of it.
        has_long_line = any(len(line) > _LONG_LINE_CHARS for start, end in gaps for line in lines[start:end])
        raise JobError(
            f"{name} was not replaced: it has lines that you have not seen, or that are no longer in your "
            f"context. Call read_file with {as_json}{listed(ranges, _MAX_RANGES_NAMED)}, and write once you "
            "have the result. Or change a part with edit_file."
            + f" A line that read_file cuts stays unseen. {_TO_DISCARD}"
            * has_long_line
        )


def _gaps(spans: Iterable[tuple[int, int]], count: int) -> Iterator[tuple[int, int]]:
    covered = 0
    for start, end in sorted([*(span for span in spans if span[0] < min(span[1], count)), (count, count)]):
        if start > covered:
            yield covered, start
        covered = max(covered, end)


def require_one_encoding(before: bytes, after: bytes, name: str) -> None:
    """Any bytes are valid Latin-1, so decoding alone does not show that it was named by mistake."""
    if is_utf8(before) and not (before.isascii() or is_binary(before) or is_utf8(after)):
        raise JobError(f"{name} is UTF-8, not what you gave as `encoding`. Read and edit it without one.")


def require_valid_notebook(before: bytes | None, after: bytes, name: str) -> None:
    """One that is broken already, as by a merge conflict, may be mended in several steps."""
    if (fault := _json_fault(after)) and not (before and _json_fault(before)):
        raise JobError(
            f"{name} was not changed: a notebook is JSON, and this would not be ({fault}). "
            'In a cell\'s source each line is a JSON string, as in "a = 1\\n", with a comma before the next. '
            'Escape " and \\ in it, or change the notebook with a script.'
        )


def _json_fault(data: bytes) -> str | None:
    try:
        json.loads(data)
    except (ValueError, RecursionError) as error:
        return str(error)
    return None
