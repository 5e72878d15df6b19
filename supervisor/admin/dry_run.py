"""Dry runs without a session: a trial command in the sandbox, and the permission verdict on a command."""

import os
import re
from collections.abc import Mapping

import msgspec
import trio

from ...protocol.jobs import Exited, Output, RunProgram
from ...protocol.requests import Open
from ...protocol.text import headline
from ..errors import ToolError, plain_nursery
from ..permissions.decide import decide
from ..permissions.gate import make_workspace
from ..permissions.types import Effects
from ..processes.environment import command_environment, find_program
from ..processes.pool import WorkerPool
from ..processes.profile import Access
from ..processes.table import ProcessTable
from ..settings.hosts import host_of
from ..settings.loader import Configuration, load_configuration
from ..setup.sandbox_check import standalone_gate
from ..shell_analysis.executed_files import files_run_by
from ..workspace.paths import Workspace

_TRIAL_S = 30


async def try_a_command(
    configuration: Configuration, env: Mapping[str, str], processes: ProcessTable
) -> None:
    """As a session would run it. Raises `ToolError`."""
    shell = os.fsencode(find_program("bash", env) or "/bin/sh")
    job = RunProgram((shell, b"-c", b"echo $((6 * 7))"), bytes(configuration.folder), {})
    printed, code = b"", None
    with standalone_gate(configuration, env, processes, []) as gate, trio.move_on_after(_TRIAL_S):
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


class PartVerdict(msgspec.Struct, frozen=True):
    part: str
    verdict: str
    reason: str


class Explanation(msgspec.Struct, frozen=True):
    verdict: str
    parts: list[PartVerdict]
    leaves_sandbox: bool
    grants: tuple[str, ...]  # What answering "always" would allow.
    mode: str
    sandbox: str | None  # The back end's name.
    warnings: list[str]


async def explain(text: str, request: Open, inherited: Mapping[str, str]) -> Explanation:
    """The verdict on a command or a URL. Nothing is run."""
    warnings: list[str] = []
    configuration = await load_configuration(request, inherited, None, warnings, files_run_by)
    settings = configuration.settings
    env = command_environment(inherited, configuration.folder, settings.shell_env_passthrough)
    host = host_of(text) if re.fullmatch(r"https?://\S+", text) else None
    tool, effects = ("fetch_url", Effects(host=host)) if host else ("run_command", Effects(command=text))
    with standalone_gate(configuration, env, ProcessTable(), warnings) as gate:
        workspace = make_workspace(configuration.folder, request.added_folders, gate.credentials)
        policy = await gate.policy(settings, workspace)
        backend = await gate.sandbox.backend(settings, workspace)
    facts = await gate.facts(tool, effects, (), policy)
    verdict = decide(facts, policy)
    warnings += filter(None, [gate.sandbox.take_warning(settings)])
    return Explanation(
        verdict=verdict.level.name.lower(),
        parts=[PartVerdict(one.subject, one.level.name.lower(), one.reason) for one in verdict.findings],
        leaves_sandbox=verdict.leaves_sandbox,
        grants=verdict.grants,
        mode=settings.permission,
        sandbox=backend.name if backend else None,
        warnings=warnings,
    )
