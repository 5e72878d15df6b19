"""The command /goal."""

from msgspec.structs import replace

from ...protocol.interaction import Info
from ...protocol.requests import goal_fault
from ..agent.goal import set_goal
from ..agent.state import Agent
from ..conversation.inbox import TurnRequest
from ..errors import UsageError

ACTIONS = ("pause", "resume", "clear")
_OTHER_WORDS = {"stop": "clear", "off": "clear", "cancel": "clear", "none": "clear", "status": ""}
_NONE = "There is no goal. Set one, as in: /goal all tests pass"


async def goal(agent: Agent, argument: str) -> TurnRequest | None:
    """Keep working until a verifier confirms a condition."""
    current = agent.journal.history.goal
    match _OTHER_WORDS.get(argument.lower(), argument.lower()):
        case "":
            await agent.frontend.emit(
                Info(f"Goal ({current.status}): {current.condition}" if current else _NONE)
            )
        case "pause" | "clear" as action if current:
            await agent.conversation.publish(
                replace(current, status="paused" if action == "pause" else "cleared")
            )
        case "resume" if current:
            await _pursue(agent, current.condition)
            return TurnRequest("Go on with the goal.")
        case action if action in ACTIONS:
            raise UsageError(_NONE)
        case _:
            await _pursue(agent, argument)
            return TurnRequest(argument)
    return None


async def _pursue(agent: Agent, condition: str) -> None:
    if fault := goal_fault(condition):
        raise UsageError(fault)
    if agent.permissions.mode == "brainstorm":
        raise UsageError("Brainstorm changes nothing, so it cannot work on a goal. Switch with /build first.")
    await set_goal(agent.conversation, condition)
