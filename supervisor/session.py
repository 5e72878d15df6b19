"""The parts of an open session. This holds them and does nothing itself."""

from pathlib import Path

import msgspec
import trio

from ..protocol.interaction import Status
from ..protocol.requests import Attendance
from .agent.inbox import Inbox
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
    background: BackgroundJobs
    gate: Gate
    sandbox: Sandbox
    secrets: SecretStore
    attendance: Attendance
    asker: Asker
    emit: Emit
    nursery: trio.Nursery  # For work that lasts as long as the session.
    shown_status: Status | None = None
