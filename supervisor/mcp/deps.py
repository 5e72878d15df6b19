"""What MCP servers need in order to run, whether or not there is a session."""

from collections.abc import Awaitable, Callable, Mapping
from pathlib import Path

import msgspec
import trio

from ..frontend import Emit
from ..processes.pool import WorkerPool
from ..secrets.redaction import Redactor


class McpDeps(msgspec.Struct, frozen=True):
    home: Path
    local_folder: Callable[[Path | None], Path]  # Where the servers of a layer of settings work.
    env: Mapping[str, str]
    inherited: Mapping[str, str]
    workers: WorkerPool
    nursery: trio.Nursery
    redactor: Redactor
    emit: Emit
    on_change: Callable[[], Awaitable[None]] = trio.lowlevel.checkpoint
    # The digests with which a project's servers may run each of its files.
    trusted: dict[Path, set[str]] = msgspec.field(default_factory=dict)
