"""The plugin that gives an agent subagents: the task tool, the verifier, attempts and workflows."""

from collections.abc import Iterable

from ...protocol.text import headline, listed
from ..agent.goal import goal_note, goal_of
from ..agent.state import Agent, Plugin
from ..conversation.turn import Ending, Turn
from ..permissions.roles import Role
from .assignments import load_assignment
from .registry import SubagentRegistry
from .tools import ApplyBranch, MessageHelper, Task, may_delegate

_LISTING_CHARS = 4000


class SubagentPlugin(Plugin):
    tools = (Task, MessageHelper, ApplyBranch)

    def __init__(self) -> None:
        self.state = self._registry = SubagentRegistry()

    def prompt_notes(self, agent: Agent) -> dict[str, str]:
        roles = agent.permissions.known_roles.by_name.values()
        return {
            "roles": _listing(roles) if may_delegate(agent.permissions) else "",
            "workflows": "" if agent.parent else self._registry.results,
            "cut_off": "" if agent.parent else self._cut_off(agent),
            "goal": goal_note(agent.journal.history),
        }

    def workflows_pending(self) -> int:
        return len(self._registry.pending_workflows)

    def has_work_under_way(self, agent: Agent) -> bool:
        return bool(agent.main.executor.background.helpers)

    def on_interrupt(self, agent: Agent) -> None:
        for helper in agent.executor.background.helpers:
            helper.stop()

    async def has_more_work(self, agent: Agent, turn: Turn) -> bool:
        if not agent.parent:
            self._registry.settle(turn)
        return False

    def _cut_off(self, agent: Agent) -> str:
        if (names := self._registry.cut_off) is None:
            folders = sorted((agent.journal.folder / "helpers").glob("*"))
            owed = (one.name for one in folders if (task := load_assignment(one)) and task.is_owed)
            started = agent.executor.background.subagents
            names = self._registry.cut_off = [name for name in owed if name not in started]
        words = f"bosun closed before you had the result of these subagents: {listed(names, 20)}."
        return f"{words} message_helper lets one go on." if names else ""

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
