"""The agent loop. There is one, and everything that it does not say happens behind its host."""

from collections.abc import Sequence
from typing import Protocol

from ...protocol.conversation import Assistant, Note, ToolCall
from ...protocol.subagent import Stop
from .loop_detection import ends_in_repetition

_MAX_NUDGES = 2


class Host(Protocol):
    """A host journals each message before acting on it."""

    async def limit_reached(self) -> Stop | None:
        """Why no more requests may be sent in this turn."""

    async def admit(self, nudge: Note | None) -> None:
        """Add to the conversation whatever was said since the last request."""

    async def ask_model(self) -> Assistant | None:
        """None if a limit was reached on the way."""

    async def run_calls(self, calls: Sequence[ToolCall]) -> bool:
        """Answer every call. True if one of them ends the turn."""
        ...

    async def has_more_work(self) -> bool:
        """Whether something came up that the model must see before the turn may end."""
        ...


async def run_turn(host: Host, max_steps: int) -> Stop:
    nudge, nudges = None, 0
    for _ in range(max_steps):
        if stop := await host.limit_reached():
            return stop
        await host.admit(nudge)  # Only here: a call and its result must stay adjacent.
        if (reply := await host.ask_model()) is None:
            return await host.limit_reached() or "budget"
        if reply.stop == "refusal":
            return "refused"
        nudge = _nudge_for(reply)
        nudges = nudges + 1 if nudge else 0
        if nudges > _MAX_NUDGES:
            return "no_answer"
        finished = await host.run_calls(reply.calls) if reply.calls else nudge is None
        if finished and not await host.has_more_work():
            return "done"
    return "step_limit"


def _nudge_for(reply: Assistant) -> Note | None:
    from .text_tool_calls import has_unread_call  # Not before the first request.

    if reply.calls:
        return None
    if reply.stop == "length" and ends_in_repetition(reply.text):
        return Note("Your reply repeated itself up to the output limit. Call a tool, or give a short answer.")
    if reply.stop == "length":
        return Note("Your reply hit the output limit. Go on from exactly where it stopped.")
    if not reply.text.strip():
        return Note("Your reply was empty. Call one of the listed tools, or give your answer.")
    if has_unread_call(reply.text):
        return Note("The call in your reply was not run: it is malformed, or names no listed tool.")
    return None
