"""A gate and a sandbox without a session, for commands that only look."""

import contextlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

from ..processes.table import ProcessTable
from ..settings.loading import Configuration
from ..workspace import Workspace
from .keeper import Gate
from .setup import make_gate


@contextlib.contextmanager
def gate_alone(
    configuration: Configuration, env: Mapping[str, str], processes: ProcessTable, warnings: list[str]
) -> Iterator[Gate]:
    configuration.home.mkdir(mode=0o700, parents=True, exist_ok=True)
    with TemporaryDirectory(prefix="rehearsal-", dir=configuration.home) as stand_in:
        gate = make_gate(configuration, Path(stand_in), env, processes, warnings)
        with contextlib.closing(gate.sandbox):
            yield gate


async def probe_sandbox(
    configuration: Configuration, env: Mapping[str, str], processes: ProcessTable
) -> tuple[str | None, str]:
    """The name of the back end that would confine commands, and what it falls short in."""
    with gate_alone(configuration, env, processes, []) as gate:
        backend = await gate.sandbox.backend(configuration.settings, Workspace(configuration.folder))
        return backend and backend.name, gate.sandbox.shortfall
