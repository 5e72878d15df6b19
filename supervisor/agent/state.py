"""The session and its agents. Each part owns its state; these records only hold the parts together.

Nothing below `agent/` can name them, so a function there takes the parts that it needs.
"""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

import msgspec
import trio

from ...protocol.conversation import Note
from ..conversation.state import Conversation
from ..conversation.turn import Ending, Turn
from ..execution.executor import Executor
from ..frontend import Emit, Frontend
from ..hooks.registry import HookRegistry
from ..hooks.runner import HookRunner
from ..journal.journal import Journal
from ..mcp.lazy import LazyMcpServers
from ..permissions.state import Permissions
from ..providers.keys import KeyStore
from ..secrets.store import SecretStore
from ..settings.config import Config
from ..settings.schema import Settings
from ..settings.sources import Source
from ..skills.agents_md import InstructionRegistry, Instructions
from ..skills.state import SkillRegistry, Skills
from ..tools.base import Tool, ToolContext
from ..workspace.paths import Paths, Workspace

if TYPE_CHECKING:
    from ..hooks.output import HookOutput

T = TypeVar("T")


class Session(msgspec.Struct, frozen=True, kw_only=True):
    """What all agents of a session share."""

    keys: KeyStore
    secrets: SecretStore
    hooks: HookRegistry
    skills: SkillRegistry
    instructions: InstructionRegistry
    mcp: LazyMcpServers
    tools: Mapping[str, type[Tool]]
    plugins: "tuple[Plugin, ...]"
    publish_commands: Callable[[], Awaitable[None]]  # For when the slash commands have changed.
    first_request_sent: trio.Event = msgspec.field(default_factory=trio.Event)

    def state_of(self, kind: type[T]) -> T:
        """A plugin's, for its own tools and commands."""
        return next(plugin.state for plugin in self.plugins if isinstance(plugin.state, kind))


class Delegation(msgspec.Struct, frozen=True, kw_only=True):
    """What makes an agent a subagent: who started it, and on what terms."""

    parent: "Agent"
    prompt: str
    briefing: str  # For its system prompt.
    is_isolated: bool
    is_checked: bool  # Its turn ends as the user's own would: with the checks, and the verifier.
    before_change: Callable[[], Awaitable[None]] | None


class Agent(msgspec.Struct, frozen=True, kw_only=True):
    """One for each conversation. It is built part by part, so a subagent shares nothing by accident."""

    session: Session
    config: Config
    frontend: Frontend
    conversation: Conversation
    executor: Executor
    permissions: Permissions
    hooks: HookRunner
    skills: Skills
    instructions: Instructions
    delegation: Delegation | None

    @classmethod
    def of(
        cls,
        session: Session,
        conversation: Conversation,
        executor: Executor,
        permissions: Permissions,
        delegation: Delegation | None = None,
    ) -> "Agent":
        """The other parts follow from these."""
        frontend = conversation.frontend

        async def run_sandboxed(*arguments: Any) -> "HookOutput":
            from ..tools import sandboxed_hook  # Few sessions need it.

            return await sandboxed_hook.run_sandboxed(agent.tool_context(), *arguments)

        hooks = HookRunner(session.hooks, conversation, executor, permissions, run_sandboxed)
        agent = cls(
            session=session,
            config=executor.config,
            frontend=frontend,
            conversation=conversation,
            executor=executor,
            permissions=permissions,
            hooks=hooks,
            skills=Skills(session.skills, conversation, executor, permissions),
            instructions=Instructions(
                session.instructions,
                frontend,
                executor,
                permissions.gate,
                hooks.notify,
                conversation.secret_scanner.scan_files,
            ),
            delegation=delegation,
        )
        return agent

    @property
    def name(self) -> str:
        """Empty for the main agent."""
        return self.frontend.agent_name

    @property
    def parent(self) -> "Agent | None":
        return self.delegation.parent if self.delegation else None

    @property
    def main(self) -> "Agent":
        return self.parent.main if self.parent else self

    @property
    def settings(self) -> Settings:
        return self.config.settings

    @property
    def workspace(self) -> Workspace:
        return self.executor.workspace

    @property
    def journal(self) -> Journal:
        return self.conversation.journal

    def add_directory(self, name: str) -> None:
        self.executor.add_directory(name)
        self.session.keys.distrust(self.workspace.folders)

    def tool_context(
        self, turn: Turn | None = None, before_change: Callable[[], Awaitable[None]] | None = None
    ) -> ToolContext:
        return _AgentToolContext(
            agent=self,
            config=self.config,
            frontend=self.frontend,
            conversation=self.conversation,
            executor=self.executor,
            permissions=self.permissions,
            hooks=self.hooks,
            skills=self.skills,
            instructions=self.instructions,
            mcp=self.session.mcp,
            secrets=self.session.secrets,
            tools=self.session.tools,
            turn=turn or Turn(),
            paths=Paths(self.workspace),
            before_change=before_change,
        )


class _AgentToolContext(ToolContext, frozen=True, kw_only=True):
    agent: Agent


def caller_of(call: ToolContext) -> Agent:
    """For the tools of this layer and above. The layers keep a built-in tool from importing this."""
    assert isinstance(call, _AgentToolContext)
    return call.agent


class Delivery(Protocol):
    """What a plugin adds to the next request."""

    @property
    def notes(self) -> list[Note]: ...

    def confirm(self, *, has_user_spoken: bool) -> None:
        """The notes are in the journal."""

    async def show(self) -> None: ...


class Plugin:
    """A feature that the core calls at fixed points, and otherwise does not know.

    `server/bootstrap.py` lists them. Every session makes each one, so they import their work on first use.
    """

    tools: tuple[type[Tool], ...] = ()
    state: object = None
    notes_come_last = False  # In the system prompt, whose order the provider's cache depends on.

    def define(self, sources: Sequence[Source], warnings: list[str]) -> None:
        """When the files that extend a session are read, or read again."""

    def prompt_notes(self, agent: Agent) -> dict[str, str]:
        """Sections of the system prompt, by topic. One that changes is told again in a note."""
        return {}

    def workflows_pending(self) -> int:
        """For the status line."""
        return 0

    async def on_start(self, agent: Agent) -> None:
        """When a session has opened with the user present."""

    def has_work_under_way(self, agent: Agent) -> bool:
        """Whether other agents are at work, and will report in a later turn."""
        return False

    async def run_turn(self, agent: Agent, turn: Turn) -> Ending | None:
        """It may take the place of the loop. None if it does not."""
        return None

    def before_request(self, agent: Agent) -> Delivery | None:
        return None

    async def has_more_work(self, agent: Agent, turn: Turn) -> bool:
        """Whether the turn must go on, before its work is even checked."""
        return False

    async def before_stop(self, agent: Agent, turn: Turn) -> str | None:
        """After the checks. Gives the reason why the model must go on, if there is one."""
        return None

    async def after_turn(self, agent: Agent, turn: Turn) -> None:
        """Of the main agent, unless it was interrupted."""

    def on_interrupt(self, agent: Agent) -> None:
        """Esc, unless it was for a slash command."""

    async def aclose(self, *, is_leaving: bool) -> None:
        """The user either leaves, or goes to another session."""

    async def after_close(self, emit: Emit) -> None:
        """Once every process of the session has ended, however it was closed."""
