"""A gate and a sandbox without a session, for commands that only look."""

import contextlib
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

import trio

from ...protocol.jobs import Exited, Output, RunProgram
from ...protocol.text import headline
from ..errors import ToolError, plain_nursery
from ..processes.environment import find_program
from ..processes.pool import WorkerPool
from ..processes.sandbox.profile import Access
from ..processes.table import ProcessTable
from ..settings.loading import Configuration
from ..workspace import Workspace
from .keeper import Gate
from .setup import make_gate

_TRIAL_S = 30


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


async def try_a_command(
    configuration: Configuration, env: Mapping[str, str], processes: ProcessTable
) -> None:
    """As a session would run it. Raises `ToolError`."""
    shell = os.fsencode(find_program("bash", env) or "/bin/sh")
    job = RunProgram((shell, b"-c", b"echo $((6 * 7))"), bytes(configuration.folder), {})
    printed, code = b"", None
    with gate_alone(configuration, env, processes, []) as gate, trio.move_on_after(_TRIAL_S):
        profile = await gate.sandbox.profile(
            Access(), configuration.settings, Workspace(configuration.folder)
        )
        async with plain_nursery() as nursery:
            worker = WorkerPool(nursery, processes, env, gate.sandbox.launch).start("shell", profile)
            await worker.send(job)
            while isinstance(report := await worker.receive(Output, Exited), Output):
                printed += report.data
            code = report.code
            nursery.cancel_scope.cancel()
    if code is None:
        raise ToolError(f"It gave no answer in {_TRIAL_S} s.")
    if (code, printed) != (0, b"42\n"):
        raise ToolError(
            f"It exited with {code}, and printed: {headline(printed.decode(errors='replace'), 300)}"
        )
