"""Check which sandbox works here, with a permission gate that belongs to no session."""

import contextlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

from ..permissions.gate import Gate, make_gate
from ..processes.table import ProcessTable
from ..sandbox.folders import hold_project
from ..settings.loader import Configuration
from ..storage.locks import hold
from ..workspace.paths import Workspace


@contextlib.contextmanager
def standalone_gate(
    configuration: Configuration, env: Mapping[str, str], processes: ProcessTable, warnings: list[str]
) -> Iterator[Gate]:
    configuration.home.mkdir(mode=0o700, parents=True, exist_ok=True)
    with (
        TemporaryDirectory(prefix="dry-run-", dir=configuration.home) as session_directory,
        hold(configuration.home, Path(session_directory).name),
        hold_project(configuration.home, configuration.folder),
    ):
        gate = make_gate(configuration, Path(session_directory), env, processes, warnings)
        with contextlib.closing(gate.sandbox):
            yield gate


async def probe_sandbox(
    configuration: Configuration, env: Mapping[str, str], processes: ProcessTable
) -> tuple[str | None, str]:
    """The name of the back end that would confine commands, and what it falls short in."""
    with standalone_gate(configuration, env, processes, []) as gate:
        backend = await gate.sandbox.backend(configuration.settings, Workspace(configuration.folder))
        return backend and backend.name, gate.sandbox.shortfall
