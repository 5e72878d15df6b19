"""The message that stands in for a summarised stretch. All but the summary is rendered by code."""

from collections.abc import Iterator, Sequence

from ...protocol.conversation import Assistant, ToolResult, Utterance
from ...protocol.events import Activity, Notice
from ..agent.state import Session
from ..conversation.window import size_of
from ..hooks.runner import fire
from ..journal.compaction import shortened
from ..journal.entries import Compaction, OutputsCut, Summarised
from ..providers.errors import ModelError
from ..providers.images import newest_pictures
from .budget import tokens_of
from .carryover import opening_for, save_what_moved
from .summary import digest, summarise

# MERGED Making room: first old tool output goes, then old steps are summarised, and last the newest give way.

# Shares of the limit. Each compaction costs the provider's cache, so it has to last for many steps.
_GOAL, _TOLERABLE, _TAIL = 0.6, 0.9, 0.25
_OLD_OUTPUT_CHARS = 160
_NEW_OUTPUT_CHARS = (16_000, 8000, 4000, 2000, 1000, 500)


async def make_room(session: Session) -> None:
    """As far as it can be made. The caller checks whether that was enough."""
    messages, window = session.journal.history.messages, session.window
    kept = _tail_length(messages, window.gauge.bytes(window.limit * _TAIL))
    if _share_after(session, cut := OutputsCut(kept, _OLD_OUTPUT_CHARS)) <= _GOAL:
        session.journal.append(cut)
        return
    if any(isinstance(one, Assistant) for one in messages[: len(messages) - kept]):
        await _summarise_somehow(session, kept)
    if (share := tokens_of(session) / window.limit) > _TOLERABLE:
        _take_a_last_resort(session, share)


async def compact(session: Session, kept: int = 0, focus: str = "") -> None:
    messages = session.journal.history.messages
    await session.emit(Activity("compacting"))
    summary = await summarise(session, messages[: len(messages) - kept], focus)
    _commit(session, Summarised(kept, opening_for(session, kept, summary)))


async def _summarise_somehow(session: Session, kept: int) -> None:
    try:
        await fire(session, "PreCompact", "auto", trigger="auto", custom_instructions="")  # It cannot wait.
        await compact(session, kept)
    except ModelError:
        await session.emit(
            Notice("The model gave no summary, so a list of its last steps stands in for one.")
        )
        _commit(session, _without_the_model(session, kept))


def _without_the_model(session: Session, kept: int) -> Summarised:
    messages = session.journal.history.messages
    steps = digest(session, messages[: len(messages) - kept])
    return Summarised(kept, opening_for(session, kept, steps), by_model=False)


def _commit(session: Session, compaction: Compaction) -> None:
    if isinstance(compaction, Summarised):
        save_what_moved(session, compaction.opening)
    session.journal.append(compaction)


def _take_a_last_resort(session: Session, share: float) -> None:
    """The mildest that makes room. One that does not help is not taken."""
    for resort in _last_resorts(session):
        if _share_after(session, resort) <= _TOLERABLE:
            _commit(session, resort)
            return
    if share > 1:
        bare = Summarised(0, opening_for(session, 0, ""), by_model=False)
        fitting = (one for one in (*_last_resorts(session), bare) if _share_after(session, one) <= 1)
        if resort := next(fitting, None):
            _commit(session, resort)


def _last_resorts(session: Session) -> Iterator[Compaction]:
    unseen = len(newest_pictures(session.journal.history.messages))
    yield from (OutputsCut(0, max_chars, unseen) for max_chars in _NEW_OUTPUT_CHARS)
    yield from (OutputsCut(0, _NEW_OUTPUT_CHARS[-2], count) for count in reversed(range(unseen)))
    yield _without_the_model(session, 0)


def _share_after(session: Session, compaction: Compaction) -> float:
    return tokens_of(session, shortened(session.journal.history.messages, compaction)) / session.window.limit


def _tail_length(messages: Sequence[Utterance], room: int) -> int:
    """Whole steps, and at least the last, whose results the model has yet to see."""
    kept, has_step = 0, False
    for count, message in enumerate(reversed(messages), 1):
        room -= size_of(message)
        if room < 0 and has_step:
            break
        if not isinstance(message, ToolResult):
            kept, has_step = count, has_step or isinstance(message, Assistant)
    return kept
