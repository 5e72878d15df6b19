"""The subagent registry: what a subagent is asked to do, and those that are running now."""

from collections.abc import Awaitable, Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import msgspec
import trio

from ...protocol.text import headline
from ..agent.state import Agent
from ..conversation.turn import Turn
from ..frontend import QuestionQueue
from ..permissions.modes import TurnMode
from ..permissions.roles import Role
from ..workspace.paths import Mirror, Workspace

if TYPE_CHECKING:
    from ..worktrees.isolation import Isolation


_BRIEFING = (
    "You are a subagent with one task. Whoever set it sees only your last reply, so make that complete: what "
    "you found or changed, with paths, and what is left. What you leave running ends when you do."
)
_ISOLATED = (
    "You work in a git worktree of your own, a copy of {original} with its uncommitted files. That folder is "
    "out of your reach: read a path in it as the same path in {copy}. Your changes are put on a branch when "
    "you finish, so you need not commit. You have your own copy of its dependencies, such as .venv and "
    "node_modules, which is not kept. Never install into a virtual environment outside your worktree."
)


class SubagentSpec(msgspec.Struct, frozen=True, kw_only=True):
    """What a subagent is asked to do, and on what terms."""

    role: Role
    prompt: str
    hidden_context: str = ""
    briefing: str = _BRIEFING
    title: str = ""  # Its name, before the number. By default, that of its role.
    turn_mode: TurnMode | None = None
    settings: Mapping[str, Any] = msgspec.field(default_factory=dict)  # In place of its parent's.
    is_isolated: bool = False
    worktree: Mirror | None = None  # One that exists, and stays. It works there, on the whole of it.
    earlier_worktree: str | None = None  # Its own, by name, to be made again.
    has_added_folders: bool = True
    is_checked: bool = False  # Its turn ends as the user's own would: with the checks, and the verifier.
    is_background: bool = False  # It runs beside the session's turns.
    is_unattended: bool = False  # Nobody can be asked for an approval.
    asker: QuestionQueue | None = None  # With this, it can put questions of its own to the user.
    call_id: str | None = None
    before_change: Callable[[], Awaitable[None]] | None = None
    afterwards: Callable[[Agent], Awaitable[None]] | None = None  # While its workers are still there.

    @property
    def is_interactive(self) -> bool:
        return self.asker is not None


class Subagent(msgspec.Struct):
    name: str
    spec: SubagentSpec
    parent: Agent
    scope: trio.CancelScope = msgspec.field(default_factory=trio.CancelScope)  # Stops this one alone.
    # It is idle while a subagent of its own works, so those take its place, one at a time.
    limiter: trio.CapacityLimiter = msgspec.field(default_factory=lambda: trio.CapacityLimiter(1))
    isolation: "Isolation | None" = None
    opened: Agent | None = None  # Once it has been opened.
    part_from_parent: Callable[[], None] = lambda: None  # Lets it run beside the session's turns from now on.

    def briefing(self, workspace: Workspace) -> str:
        isolated = [_ISOLATED.format(original=m.original, copy=m.copy) for m in workspace.isolations[-1:]]
        isolated = [] if self.spec.worktree else isolated
        return "\n".join([self.spec.briefing, *isolated, self.spec.role.instructions, ""])


class Workflow(msgspec.Struct):
    """A task that runs in the background: later, or again and again."""

    number: int
    task: str
    seconds: float
    repeats: bool
    log: Path
    state: Literal["waiting", "running", "done", "failed", "blocked", "cancelled"] = "waiting"
    due_at: float = 0
    runs: int = 0
    result: str = ""  # Of its latest run.
    latest: str | None = None  # The subagent of its latest run.
    scope: trio.CancelScope = msgspec.field(default_factory=trio.CancelScope)

    @property
    def is_pending(self) -> bool:
        return self.state in ("waiting", "running")


class SubagentRegistry:
    """One for a session and all its subagents."""

    def __init__(self) -> None:
        self.running: dict[str, Subagent] = {}
        self.workflows: list[Workflow] = []
        self.limiter, self.workflow_limiter = trio.CapacityLimiter(1), trio.CapacityLimiter(1)
        self.slots: dict[str, int] = {}  # How many requests each local server answers at once.
        self.looking = trio.Lock()
        self.cut_off: list[str] | None = None  # Helpers whose results were lost when the session last closed.
        self.unsettled: list[Turn] = []  # Of background subagents, for the main agent's turn to answer for.

    @property
    def pending_workflows(self) -> list[Workflow]:
        return [workflow for workflow in self.workflows if workflow.is_pending]

    def settle(self, turn: Turn) -> None:
        """What they have changed is checked with this turn's own changes, and their denials count as its."""
        while self.unsettled:
            outcome = self.unsettled.pop(0)
            turn.denials += outcome.denials
            turn.unchecked += outcome.unchecked

    @property
    def results(self) -> str:
        """For the model, which is told when they have changed."""
        lines = [f"\n- {headline(one.task)}: {one.result}" for one in self.workflows if one.result][-5:]
        return "The latest results of the user's background workflows:" + "".join(lines) if lines else ""


def subagents_of(agent: Agent) -> SubagentRegistry:
    return agent.session.state_of(SubagentRegistry)
