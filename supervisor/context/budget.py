"""What fills the window."""

from collections import Counter
from collections.abc import Sequence

import msgspec

from ...protocol.conversation import Assistant, Text, ToolResult, User, Utterance
from ...protocol.events import Notice
from ..agent.state import Session
from ..conversation.model_info import learn_window
from ..conversation.window import size_of
from ..errors import UserError
from ..journal.entries import Prefix
from ..providers.base import ModelRequest, Tuning
from ..providers.images import newest_pictures
from ..tool_names.mcp import MCP
from .images import thin_out, weight_of, with_pictures
from .request import build_request


def tokens_of(session: Session, messages: Sequence[Utterance] | None = None) -> int:
    """Of the request that these messages would make; by default, those of the session."""
    history = session.journal.history
    assert history.prefix, "the prefix is recorded before anything is measured"
    request = build_request(history.prefix, history.messages if messages is None else messages)
    return session.window.gauge.tokens(size_of(request) + weight_of(session, request.messages))


def breakdown(session: Session, prefix: Prefix) -> dict[str, int]:
    """Tokens by kind, which add up to the estimate of the whole."""
    request = build_request(prefix, session.journal.history.messages)
    sizes = Counter({"system prompt": size_of(request.system), "tools": size_of(request.tools)})
    if of_servers := [tool for tool in request.tools if tool.name.startswith(MCP)]:
        sizes["MCP tools"] = size_of(of_servers)
        sizes["tools"] -= sizes["MCP tools"]
    for message in request.messages:
        match message:
            case User(parts=parts):
                for part in parts:
                    sizes["your messages" if isinstance(part, Text) else "notes and summaries"] += size_of(
                        part
                    )
            case Assistant():
                sizes["replies and calls"] += size_of(message)
            case ToolResult():
                sizes["tool output"] += size_of(message)
    if weight := weight_of(session, request.messages):
        sizes["pictures"] = weight
    scale = session.window.gauge.tokens(size_of(request) + weight) / sizes.total()
    return {kind: round(size * scale) for kind, size in sizes.items()}


# MERGED The next request, made to fit.

_CRAMPED = 0.8
_MAX_BYTES_PER_TOKEN = 5  # Generous, so that only a message that cannot fit is refused.


class SizedRequest(msgspec.Struct, frozen=True):
    request: ModelRequest
    size: int


async def know_window(session: Session) -> None:
    await learn_window(session.window, session.model.endpoint, session.settings, session.ledger)


async def check_message(session: Session, texts: Sequence[str]) -> None:
    size, window = sum(len(text.encode()) for text in texts), session.window
    if size > window.tokens * _MAX_BYTES_PER_TOKEN:
        await know_window(session)
    if size > window.tokens * _MAX_BYTES_PER_TOKEN and window.is_known:
        raise UserError(
            f"The message has {size:,} bytes, too many for a window of {window.tokens:,} tokens, and "
            "was not sent. Save it to a file and name that file instead."
        )


async def fitted_request(session: Session, prefix: Prefix, refusal: str = "") -> SizedRequest:
    """`refusal` is what the server said of the try before."""
    window, history = session.window, session.journal.history
    unseen = len(newest_pictures(history.messages))
    await thin_out(session)
    size = size_of(request := build_request(prefix, history.messages)) + weight_of(session, request.messages)
    if window.ordered or window.gauge.tokens(size) > window.limit:
        await know_window(session)
    if (before := window.gauge.tokens(size)) > window.limit:
        from .compaction import make_room

        await make_room(session)
        request = build_request(prefix, history.messages)
        size = size_of(request) + weight_of(session, request.messages)
        window.used = window.gauge.tokens(size)
        if window.used < before:
            change = f"from about {before:,} tokens to {window.used:,}"
            is_cramped = window.limit * _CRAMPED < window.used <= window.limit
            advice = " Little room is left to work in; /context shows what takes it." if is_cramped else ""
            await session.emit(Notice(f"Compacted {change}, for a window of {window.described()}.{advice}"))
        # On a guess alone, the server is left to judge.
        if window.used > window.limit and window.is_known and window.gauge.is_calibrated:
            complaint = _what_does_not_fit(session, prefix)
            window.forget_overflow()  # The next turn may ask the server again.
            raise UserError(f"{complaint}\n{refusal}".rstrip())
    if lost := unseen - len(newest_pictures(history.messages)):
        await session.emit(
            Notice(f"There was no room for {lost} of the {unseen} new pictures: the first ones.")
        )
    return SizedRequest(
        msgspec.structs.replace(with_pictures(session, request), tuning=_tuning(session, size)), size
    )


def _tuning(session: Session, size: int) -> Tuning:
    settings, window = session.settings, session.window
    max_tokens = settings.max_tokens
    if max_tokens and window.is_known:  # Some servers refuse a request whose reply might not fit.
        max_tokens = min(max_tokens, window.tokens - min(window.gauge.tokens(size), window.limit))
    return Tuning(
        effort=settings.reasoning_effort,
        temperature=settings.temperature,
        max_tokens=max_tokens,
        window=window.ordered,
        cache_key=session.main.journal.header.id,
    )


def _what_does_not_fit(session: Session, prefix: Prefix) -> str:

    parts = ", ".join(f"{kind} {tokens:,}" for kind, tokens in breakdown(session, prefix).items())
    return (
        f"Even compacted, the request leaves no room to reply in a window of {session.window.described()}. "
        f"In tokens: {parts}. Send a shorter message, start over with /clear, or use a larger window."
    )
