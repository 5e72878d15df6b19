"""Compaction: first old tool output goes, then old steps are summarised, and last the newest give way."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from ...protocol.conversation import Assistant, ChatMessage, Note, ToolResult
from ...protocol.events import Activity, Notice
from ..conversation.state import Conversation
from ..conversation.window import size_of
from ..execution.background import BackgroundJobs
from ..hooks.runner import HookRunner
from ..journal.compaction import apply_compaction
from ..journal.entries import Compaction, OutputsCut, Summarised
from ..providers.errors import ModelError
from ..providers.images import newest_images
from .carryover import carryover_message, save_what_moved
from .summary import digest, summarise
from .usage import tokens_of

# Shares of the limit. Each compaction costs the provider's cache, so it has to last for many steps.
_GOAL, _TOLERABLE, _TAIL = 0.6, 0.9, 0.25
_OLD_OUTPUT_CHARS = 160
_NEW_OUTPUT_CHARS = (16_000, 8000, 4000, 2000, 1000, 500)


async def make_room(conversation: Conversation, jobs: BackgroundJobs, hooks: HookRunner) -> None:
    """As far as it can be made. The caller checks whether that was enough."""
    messages, window = conversation.journal.history.messages, conversation.window
    kept = _tail_length(messages, window.estimator.bytes(window.compact_at * _TAIL))
    goal = _GOAL * window.compact_at / window.limit
    if _share_after(conversation, cut := OutputsCut(kept, _OLD_OUTPUT_CHARS)) <= goal:
        conversation.journal.append(cut)
        return
    if any(isinstance(one, Assistant) for one in messages[: len(messages) - kept]):
        await _summarise_somehow(conversation, jobs, hooks, kept)
    if (share := tokens_of(conversation) / window.limit) > _TOLERABLE:
        _take_a_last_resort(conversation, jobs, share)


async def compact(
    conversation: Conversation, jobs: BackgroundJobs, hooks: HookRunner, kept: int = 0, focus: str = ""
) -> None:
    messages = conversation.journal.history.messages
    await conversation.frontend.emit(Activity("compacting"))
    summary = await summarise(conversation, messages[: len(messages) - kept], focus)
    summarised = Summarised(kept, carryover_message(conversation, jobs, kept, summary))
    _commit(conversation, await _with_hooks_context(summarised, hooks))


async def _with_hooks_context(summarised: Summarised, hooks: HookRunner) -> Summarised:
    if not (context := await hooks.restart_session("compact")):
        return summarised
    opening = summarised.opening
    return replace(summarised, opening=replace(opening, parts=(*opening.parts, Note(context))))


async def _summarise_somehow(
    conversation: Conversation, jobs: BackgroundJobs, hooks: HookRunner, kept: int
) -> None:
    try:
        await hooks.fire("PreCompact", "auto", trigger="auto", custom_instructions="")  # It cannot wait.
        await compact(conversation, jobs, hooks, kept)
    except ModelError:
        await conversation.frontend.emit(
            Notice("The model gave no summary, so a list of its last steps stands in for one.")
        )
        _commit(conversation, await _with_hooks_context(_without_the_model(conversation, jobs, kept), hooks))


def _without_the_model(conversation: Conversation, jobs: BackgroundJobs, kept: int) -> Summarised:
    messages = conversation.journal.history.messages
    steps = digest(conversation, messages[: len(messages) - kept])
    return Summarised(kept, carryover_message(conversation, jobs, kept, steps), by_model=False)


def _commit(conversation: Conversation, compaction: Compaction) -> None:
    if isinstance(compaction, Summarised):
        save_what_moved(conversation, compaction.opening)
    conversation.journal.append(compaction)


def _take_a_last_resort(conversation: Conversation, jobs: BackgroundJobs, share: float) -> None:
    """The mildest that makes room. One that does not help is not taken."""
    for resort in _last_resorts(conversation, jobs):
        if _share_after(conversation, resort) <= _TOLERABLE:
            _commit(conversation, resort)
            return
    if share > 1:
        bare = Summarised(0, carryover_message(conversation, jobs, 0, ""), by_model=False)
        fitting = (
            one for one in (*_last_resorts(conversation, jobs), bare) if _share_after(conversation, one) <= 1
        )
        if resort := next(fitting, None):
            _commit(conversation, resort)


def _last_resorts(conversation: Conversation, jobs: BackgroundJobs) -> Iterator[Compaction]:
    unseen = len(newest_images(conversation.journal.history.messages))
    yield from (OutputsCut(0, max_chars, unseen) for max_chars in _NEW_OUTPUT_CHARS)
    yield from (OutputsCut(0, _NEW_OUTPUT_CHARS[-2], count) for count in reversed(range(unseen)))
    yield _without_the_model(conversation, jobs, 0)


def _share_after(conversation: Conversation, compaction: Compaction) -> float:
    return (
        tokens_of(conversation, apply_compaction(conversation.journal.history.messages, compaction))
        / conversation.window.limit
    )


def _tail_length(messages: Sequence[ChatMessage], room: int) -> int:
    """Whole steps, and at least the last, whose results the model has yet to see."""
    kept, has_step = 0, False
    for count, message in enumerate(reversed(messages), 1):
        room -= size_of(message)
        if room < 0 and has_step:
            break
        if not isinstance(message, ToolResult):
            kept, has_step = count, has_step or isinstance(message, Assistant)
    return kept
