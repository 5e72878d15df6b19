"""Fitting the next request into the context window."""

from collections.abc import Sequence

import msgspec

from ...protocol.events import Notice
from ..conversation.state import Conversation
from ..conversation.window import size_of
from ..errors import UserError
from ..execution.background import BackgroundJobs
from ..hooks.runner import HookRunner
from ..journal.entries import ModelChosen, Prefix
from ..providers.base import ModelParams, ModelRequest
from ..providers.images import newest_images
from ..remedies import SEE_CONTEXT, START_OVER
from .images import drop_old_images, image_weight, with_images
from .request import build_request
from .usage import breakdown

_CRAMPED = 0.8
_MAX_BYTES_PER_TOKEN = 5  # Generous, so that only a message that cannot fit is refused.


class SizedRequest(msgspec.Struct, frozen=True):
    request: ModelRequest
    size: int


async def check_message(conversation: Conversation, texts: Sequence[str]) -> None:
    size, window = sum(len(text.encode()) for text in texts), conversation.window
    if size > window.tokens * _MAX_BYTES_PER_TOKEN:
        await conversation.know_window()
    if size > window.tokens * _MAX_BYTES_PER_TOKEN and window.is_known:
        raise UserError(
            f"The message has {size:,} bytes, too many for a context window of {window.tokens:,} tokens, and "
            "was not sent. Save it to a file and name that file instead."
        )


async def fitted_request(
    conversation: Conversation, jobs: BackgroundJobs, hooks: HookRunner, prefix: Prefix, refusal: str = ""
) -> SizedRequest:
    """`refusal` is what the server said of the try before."""
    window, history = conversation.window, conversation.journal.history
    unseen = len(newest_images(history.messages))
    await drop_old_images(conversation)
    size = size_of(request := build_request(prefix, history.messages)) + image_weight(
        conversation, request.messages
    )
    if window.ordered or window.estimator.tokens(size) > window.limit:
        await conversation.know_window()
    window.set_price_step(conversation.ledger.price_step(ModelChosen.of(conversation.model.endpoint)))
    if (before := window.estimator.tokens(size)) > window.compact_at:
        from .compaction import make_room

        await make_room(conversation, jobs, hooks)
        request = build_request(prefix, history.messages)
        size = size_of(request) + image_weight(conversation, request.messages)
        window.set_used(used := window.estimator.tokens(size))
        purpose = f"for a context window of {window.described()}"
        if before <= window.limit:
            purpose = f"since input costs more above {window.compact_at:,} (context_tokens lifts that)"
        window.compacted()
        if used < before:
            change = f"from about {before:,} tokens to {used:,}"
            is_cramped = window.limit * _CRAMPED < used <= window.limit
            remedy = conversation.frontend.audience.advise(SEE_CONTEXT)
            advice = f" Little room is left to work in; {remedy}" if is_cramped else ""
            await conversation.frontend.emit(Notice(f"Compacted {change}, {purpose}.{advice}"))
        # On a guess alone, the server is left to judge.
        if used > window.limit and window.is_known and window.estimator.is_calibrated:
            complaint = _what_does_not_fit(conversation, prefix)
            window.forget_overflow()  # The next turn may ask the server again.
            raise UserError(f"{complaint}\n{refusal}".rstrip())
    if lost := unseen - len(newest_images(history.messages)):
        await conversation.frontend.emit(
            Notice(f"There was no room for {lost} of the {unseen} new pictures: the first ones.")
        )
    return SizedRequest(
        msgspec.structs.replace(with_images(conversation, request), tuning=_tuning(conversation, size)), size
    )


def _tuning(conversation: Conversation, size: int) -> ModelParams:
    settings, window = conversation.settings, conversation.window
    max_tokens = settings.max_tokens
    if max_tokens and window.is_known:  # Some servers refuse a request whose reply might not fit.
        max_tokens = min(max_tokens, window.tokens - min(window.estimator.tokens(size), window.limit))
    return ModelParams(
        effort=settings.reasoning_effort,
        temperature=settings.temperature,
        max_tokens=max_tokens,
        window=window.ordered,
        cache_key=conversation.session_id,
        cache_ttl=settings.prompt_cache_ttl,
    )


def _what_does_not_fit(conversation: Conversation, prefix: Prefix) -> str:

    window = conversation.window
    parts = ", ".join(f"{kind} {tokens:,}" for kind, tokens in breakdown(conversation, prefix).items())
    start_over = conversation.frontend.audience.advise(START_OVER)
    return (
        f"The context window is full, even after compaction. It holds {window.described()}. "
        f"Tokens used: {parts}. Send a shorter message, {start_over}, or use a larger context window."
    )
