"""Which lines of a file the model knows, so that write_file replaces nothing else."""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from ...protocol.conversation import Assistant, ChatMessage, Note, ToolResult, User
from ...protocol.jobs import Content, Difference, FileDiff, Seen
from ...protocol.text import valid_text
from ..journal.compaction import is_compaction_summary
from ..journal.entries import FileSeen, LinesSeen
from ..journal.history import History

ATTACHED = ""  # In place of a call's id, for a file that came with the user's message.

_ALL_LINES = (LinesSeen(0, sys.maxsize),)
_OMISSION = "\n[... "  # How a gap is marked in a result that was too long, or was compacted.


def seen_of(history: History, path: Path) -> Seen | None:
    known = history.seen.get(valid_text(str(path)))
    if known is None or known.digest is None:
        return None
    sources = {None, *_whole_sources(history.messages)}
    spans = tuple((lines.start, lines.end) for lines in known.lines if lines.call_id in sources)
    return Seen(known.digest, spans, known.encoding)


def after_read(known: FileSeen | None, name: str, content: Content, call_id: str) -> FileSeen:
    read = LinesSeen(*content.lines, call_id)
    earlier = (
        known.lines if known and (known.digest, known.encoding) == (content.digest, content.encoding) else ()
    )
    # What the model wrote stays known, whatever becomes of this read's result.
    kept = (one for one in earlier if one.call_id is None or one.start < read.start or one.end > read.end)
    return FileSeen(name, content.digest, (*kept, read), content.encoding)


def after_change(known: FileSeen | None, name: str, diff: FileDiff, *, is_whole: bool) -> FileSeen | None:
    """None if the model knows no more than before: an edit does not show what others have changed."""
    if diff.digest_before is None or diff.digest_after is None:
        return FileSeen(name, diff.digest_after, _ALL_LINES)
    if known is None or known.digest != diff.digest_before:
        return FileSeen(name, diff.digest_after, _ALL_LINES) if is_whole else None
    if is_whole:
        return replace(known, digest=diff.digest_after, lines=_ALL_LINES)
    moved = tuple(_moved(lines, diff.differences) for lines in known.lines)
    return replace(known, digest=diff.digest_after, lines=moved)


def _moved(lines: LinesSeen, differences: Sequence[Difference]) -> LinesSeen:
    """Where these lines are after an edit. They include the changes that lie wholly within them."""
    start, end = lines.start, lines.end
    for one in differences:
        if one.old_start < lines.start:
            start = one.new_end + max(lines.start - one.old_end, 0)
        if one.old_end <= lines.end:
            end = one.new_end + lines.end - one.old_end
        elif one.old_start < lines.end:
            end = one.new_start
    return replace(lines, start=start, end=min(end, sys.maxsize))


def _whole_sources(messages: Sequence[ChatMessage]) -> Iterator[str]:
    """The reads that the model had before it, unshortened, when it wrote its latest reply."""
    latest = max((index for index, one in enumerate(messages) if isinstance(one, Assistant)), default=0)
    for one in messages[:latest]:
        if isinstance(one, ToolResult) and not one.is_error and _OMISSION not in one.content:
            yield one.call_id
    notes = (p for one in messages if isinstance(one, User) for p in one.parts if isinstance(p, Note))
    if not any(map(is_compaction_summary, messages)) and not any(_OMISSION in note.text for note in notes):
        yield ATTACHED
