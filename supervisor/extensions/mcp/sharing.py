"""Setting servers up, for a session or without one."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from pathlib import Path

from ....protocol.events import Event
from ...errors import plain_nursery
from ...processes.pool import WorkerPool
from ...processes.sandbox.profile import Launch
from ...processes.table import ProcessTable
from ...redaction import Redactor
from ...session import Session
from ...settings.loading import Configuration
from .connection import Surroundings
from .servers import Servers


def servers_of(session: Session) -> Servers:
    main, extensions = session.main, session.extensions

    async def on_change() -> None:
        from ...commands.custom import publish_commands

        await publish_commands(main)

    if extensions.servers is None:
        extensions.servers = Servers(
            Surroundings(
                main.home,
                main.local_folder,
                main.env,
                extensions.inherited,
                main.workers,
                main.nursery,
                main.redactor,
                main.emit,
                on_change,
            )
        )
    return extensions.servers


@asynccontextmanager
async def servers_alone(
    configuration: Configuration,
    env: Mapping[str, str],
    inherited: Mapping[str, str],
    processes: ProcessTable,
    redactor: Redactor,
    warnings: list[str],
) -> AsyncIterator[Servers]:
    """They report nothing by themselves, and end with the block."""

    async def keep_quiet(_: Event) -> None:
        pass

    def local_folder(folder: Path | None) -> Path:
        return folder or configuration.project.folder

    async with plain_nursery() as nursery:
        workers = WorkerPool(nursery, processes, env, lambda _: Launch())
        servers = Servers(
            Surroundings(
                configuration.home, local_folder, env, inherited, workers, nursery, redactor, keep_quiet
            )
        )
        servers.define(configuration.layers, warnings)
        yield servers
        nursery.cancel_scope.cancel()
