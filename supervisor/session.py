"""The parts of an open session. This holds them and decides nothing itself."""

from pathlib import Path

import msgspec
import trio

from ..protocol.events import Shown
from ..protocol.interaction import Mode, Status
from ..protocol.requests import Attendance
from .agent.inbox import Inbox
from .agent.modes import Errand, under_mode
from .asking import Asker
from .context.window import Window
from .cost.ledger import Ledger
from .gate.keeper import Gate
from .link import Emit
from .processes.background import BackgroundJobs
from .processes.pool import WorkerPool
from .processes.sandbox.sandbox import Sandbox
from .processes.table import ProcessTable
from .providers.keys import KeyStore
from .providers.model import Model
from .redaction import Redactor
from .secrets import SecretStore
from .sessions.journal import Journal
from .settings.loading import Configuration
from .settings.schema import Settings
from .undo.checkpoints import Checkpoints
from .workspace import Workspace


class Session(msgspec.Struct):
    home: Path
    configuration: Configuration  # As it was at the start.
    settings: Settings  # As they are now, with the model in use.
    workspace: Workspace
    env: dict[str, str]  # For commands: without keys.
    keys: KeyStore
    model: Model
    window: Window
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
    asker: Asker
    emit: Emit
    nursery: trio.Nursery  # For work that lasts as long as the session.
    shown_status: Status | None = None
    errand: Errand | None = None  # It stands in for the mode until the turn ends.

    async def publish(self, event: Shown) -> None:
        """Show it now, and again when the session is reopened."""
        self.journal.append(event)
        await self.emit(event)

    @property
    def mode(self) -> Mode | Errand:
        return self.errand or self.journal.history.mode

    @property
    def settings_in_force(self) -> Settings:
        return under_mode(self.settings, self.mode)
