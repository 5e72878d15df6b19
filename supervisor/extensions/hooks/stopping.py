"""Stop and SubagentStop hooks, which can send an agent back to work."""

from typing import Any

from ....protocol.events import Notice
from ...agent.tally import Ending, Tally
from ...session import Session
from .firing import fire
from .rulings import Ruling

_OWN_ROUNDS, _CLAUDES_ROUNDS = 3, 8


async def objection_to_stopping(session: Session, tally: Tally) -> str | None:
    ruling = await _fire(session, tally)
    tally.halt = ruling.halt
    if not ruling.denies or ruling.halt or session.mode == "plan":
        return None
    if tally.rounds_sent_back >= (_CLAUDES_ROUNDS if ruling.is_claudes else _OWN_ROUNDS):
        await session.emit(
            Notice(ruling.sentence(f"Stopped after {tally.rounds_sent_back} more rounds, though held back"))
        )
        return None
    tally.rounds_sent_back += 1
    await session.emit(Notice(ruling.sentence("Sent back to work")))
    return ruling.sentence("You are asked to go on")


async def announce_ending(session: Session, tally: Tally, ending: Ending, complaint: str | None) -> None:
    """Of a turn that fell short, which nothing can send on. Nothing is started after an interrupt."""
    if ending == "interrupted":
        return
    if tally.is_breakdown(ending):
        await fire(session, "OnError", error=complaint or "")
    if ending not in ("done", "halted"):
        await _fire(session, tally)


async def _fire(session: Session, tally: Tally) -> Ruling:
    fields: dict[str, Any] = {
        "stop_hook_active": tally.rounds_sent_back > 0,
        "last_assistant_message": tally.answer,
    }
    if not session.helper:
        return await fire(session, "Stop", **fields)
    order, role = session.helper.order, session.role.name
    given = {"prompt": order.prompt, "role": role, "subagent_type": role, "isolate": order.is_isolated}
    given["read_only"] = session.settings_in_force.permission == "readonly"
    return await fire(session, "SubagentStop", role, tool_name="task", tool_input=given, **fields)
