"""What the gate would say to a command or an address, without running anything."""

import re
from collections.abc import Mapping

import msgspec

from ...protocol.requests import Open
from ..processes.environment import command_environment
from ..processes.table import ProcessTable
from ..settings.loading import load_configuration
from .decide import decide
from .effects import Effects
from .hosts import host_of
from .rehearsal import gate_alone
from .setup import make_workspace
from .verdicts import Verdict


class Explanation(msgspec.Struct, frozen=True):
    verdict: Verdict
    mode: str
    sandbox: str | None  # The back end's name.
    warnings: list[str]


async def explain(text: str, request: Open, inherited: Mapping[str, str]) -> Explanation:
    warnings: list[str] = []
    configuration = await load_configuration(request, inherited, None, warnings)
    settings = configuration.settings
    env = command_environment(inherited, configuration.folder, settings.shell_env_passthrough)
    host = host_of(text) if re.fullmatch(r"https?://\S+", text) else None
    tool, effects = ("fetch_url", Effects(host=host)) if host else ("run_command", Effects(command=text))
    with gate_alone(configuration, env, ProcessTable(), warnings) as gate:
        workspace = make_workspace(configuration.folder, request.added_folders, gate.credentials)
        policy = await gate.policy(settings, workspace)
        backend = await gate.sandbox.backend(settings, workspace)
    facts = await gate.facts(tool, effects, (), policy)
    verdict = decide(facts, policy)
    warnings += filter(None, [gate.sandbox.take_warning(settings)])
    return Explanation(verdict, settings.permission, backend.name if backend else None, warnings)
