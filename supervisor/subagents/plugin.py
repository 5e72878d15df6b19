"""The plugin that gives an agent subagents: the task tool, the verifier, attempts and workflows."""

from collections.abc import Iterable

from ...protocol.text import headline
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
        }

    def workflows_pending(self) -> int:
        return len(self._registry.pending_workflows)

    async def run_turn(self, agent: Agent, turn: Turn) -> Ending | None:
        if not turn.request.attempts:
            return None
        from .best_of_n import run_attempts

        return await run_attempts(agent, turn, turn.request.attempts)

    async def before_stop(self, agent: Agent, turn: Turn) -> str | None:
        if not agent.settings.verify:
            return None
        from .verifier import Verifier

        return await Verifier(agent, turn).continue_reason()


def _listing(roles: Iterable[Role]) -> str:
    """Those from agent files. The more there are, the less is said of each."""
    own = [role for role in roles if role.path]
    room = min(_LISTING_CHARS // max(len(own), 1), 300)
    lines = [f"\n- {r.name}" + (f": {headline(r.description, room)}" if room >= 30 else "") for r in own]
    return "More roles for task:" + "".join(lines) if own else ""
