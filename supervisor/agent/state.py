"""The parts of an open session, or of a helper's conversation in it."""

from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
import trio

from ...protocol.events import Shown
from ...protocol.interaction import Mode, Status
from ...protocol.requests import Attendance
from ..checkpoints.recorder import Checkpoints
from ..conversation.inbox import Inbox
from ..conversation.window import ContextWindow
from ..cost.ledger import Ledger
from ..execution.background import BackgroundJobs
from ..frontend import Emit, QuestionQueue
from ..journal.journal import Journal
from ..permissions.gate import Gate
from ..permissions.modes import TurnMode, under_mode
from ..permissions.roles import AGENTS, CHAT, PA, Role
from ..processes.pool import WorkerPool
from ..processes.table import ProcessTable
from ..providers.keys import KeyStore
from ..providers.model import Model
from ..sandbox.sandbox import Sandbox
from ..secrets.redaction import Redactor
from ..secrets.store import SecretStore
from ..settings.loader import Configuration
from ..settings.schema import Permission, Settings, tightest
from ..skills.types import Extensions, Traced
from ..subagents.registry import Subagent, SubagentRegistry
from ..workspace.paths import Workspace

if TYPE_CHECKING:
    from ..teams.team import Team


class Session(msgspec.Struct):
    home: Path
    configuration: Configuration  # As the files were when last read.
    settings: Settings  # As they are now, with the model in use.
    workspace: Workspace
    env: dict[str, str]  # For commands: without keys.
    keys: KeyStore
    model: Model
    window: ContextWindow
    ledger: Ledger
    journal: Journal
    redactor: Redactor
    inbox: Inbox
    processes: ProcessTable
    workers: WorkerPool
    checkpoints: Checkpoints
    background: BackgroundJobs
    gate: Gate
    sandbox: Sandbox
    secrets: SecretStore
    attendance: Attendance
    approves_plans: bool
    asker: QuestionQueue
    emit: Emit
    nursery: trio.Nursery  # For work that lasts as long as the session.
    shown_status: Status | None = None
    errand: TurnMode | None = None  # It stands in for the mode until the turn ends.
    attempts: int = 0  # If set, the next turn is so many competing ones.
    more_material: tuple[str, ...] = ()  # For the next turn, in parts.
    output_schema: str = ""  # For the answer of this turn, or of the next.
    crew: SubagentRegistry = msgspec.field(default_factory=SubagentRegistry)
    helper: Subagent | None = None  # Set if this is a helper's conversation.
    extensions: Extensions = msgspec.field(default_factory=Extensions)

    def local_folder(self, folder: Path | None) -> Path:
        """A folder with settings, or its copy in the worktree that this works in. None is the project's."""
        configuration = self.configuration
        depth = len(configuration.folder.relative_to(folder or configuration.project.folder).parts)
        return (self.workspace.root, *self.workspace.root.parents)[depth]

    def trace(self, traced: Traced) -> None:
        agent = self.helper.name if self.helper else ""
        self.extensions.trace.append(msgspec.structs.replace(traced, agent=agent))

    @property
    def main(self) -> "Session":
        return self.helper.parent.main if self.helper else self

    @property
    def outside(self) -> "Session":
        """The nearest that works in the user's own folders, which are the ones that undo covers."""
        return self.helper.parent.outside if self.helper and self.workspace.isolations else self

    async def publish(self, event: Shown) -> None:
        """Show it now, and again when the session is reopened."""
        self.journal.append(event)
        await self.emit(event)

    @property
    def mode(self) -> Mode | TurnMode:
        return self.errand or self.journal.history.mode

    @property
    def role(self) -> Role:
        """If the agent that the conversation wore is gone, it must not gain by that."""
        if self.helper:
            return self.helper.order.role
        if (name := self.journal.history.agent) == PA.name:
            return msgspec.structs.replace(PA, servers=self.settings.pa_servers)
        return AGENTS.get(name) or self.crew.roles.get(name) or CHAT

    @property
    def roles(self) -> list[Role]:
        """Its own, then those above it. It is held to all of them."""
        return [self.role, *(self.helper.parent.roles if self.helper else ())]

    @property
    def permission(self) -> Permission:
        """Whatever the mode."""
        limits: list[Permission] = [role.at_most for role in self.roles]
        return tightest(self.settings.permission, *limits)

    @property
    def can_ask(self) -> bool:
        """Whether its model may put questions of its own to the person."""
        return self.main.attendance == "present" and (not self.helper or self.helper.order.is_teammate)

    @property
    def team(self) -> "Team | None":
        """While it runs."""
        return team if (team := self.crew.team) and team.is_live else None

    @property
    def settings_in_force(self) -> Settings:
        """A helper is held to the modes of those above it too, as they are now."""
        settings, helper = under_mode(self.settings, self.mode, self.permission), self.helper
        while helper:
            settings, helper = under_mode(settings, helper.parent.journal.history.mode), helper.parent.helper
        return settings
