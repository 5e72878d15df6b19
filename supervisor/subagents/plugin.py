"""The plugin that gives an agent subagents: the task tool, the verifier, attempts and workflows."""

from collections.abc import Iterable

from ...protocol.text import headline
from ..agent.goal import goal_note, goal_of
from ..agent.state import Agent, Plugin
from ..conversation.turn import Ending, Turn
from ..permissions.roles import Role
from .registry import SubagentRegistry
from .tools import ApplyBranch, Task, may_delegate

_LISTING_CHARS = 4000


class SubagentPlugin(Plugin):
    tools = (Task, ApplyBranch)

    def __init__(self) -> None:
        self.state = self._registry = SubagentRegistry()

    def prompt_notes(self, agent: Agent) -> dict[str, str]:
        roles = agent.permissions.known_roles.by_name.values()
        return {
            "roles": _listing(roles) if may_delegate(agent.permissions) else "",
            "workflows": "" if agent.parent else self._registry.results,
            "goal": goal_note(agent.journal.history),
        }

    def workflows_pending(self) -> int:
        return len(self._registry.pending_workflows)

    async def run_turn(self, agent: Agent, turn: Turn) -> Ending | None:
        if not turn.request.attempts:
            return None
        from .best_of_n import run_attempts

        return await run_attempts(agent, turn, turn.request.attempts)

    async def before_stop(self, agent: Agent, turn: Turn) -> str | None:
        wants_review, goal = agent.settings.verify and not turn.checks_fail, goal_of(agent, turn)
        if not (wants_review or goal):
            return None
        from .verifier import verify_changes, verify_goal

        if wants_review and (reason := await verify_changes(agent, turn)):
            return reason
        return await verify_goal(agent, turn, goal) if goal else None


def _listing(roles: Iterable[Role]) -> str:
    """Those from agent files. The more there are, the less is said of each."""
    own = [role for role in roles if role.path]
    room = min(_LISTING_CHARS // max(len(own), 1), 300)
    lines = [f"\n- {r.name}" + (f": {headline(r.description, room)}" if room >= 30 else "") for r in own]
    return "More roles for task:" + "".join(lines) if own else ""
