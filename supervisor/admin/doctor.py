"""The checks of `bosun doctor` and /doctor.

No request that costs money is sent. MCP servers are started, and hooks are not run.
"""

import sys
from collections.abc import AsyncGenerator, Iterator, Mapping
from contextlib import aclosing
from typing import Literal

import msgspec
import trio

from ...protocol.text import counted
from ..conversation.model_info import learn_window
from ..conversation.window import ContextWindow
from ..cost.ledger import Ledger
from ..errors import ToolError, UserError, did_you_mean
from ..hooks.registry import HookRegistry
from ..mcp.registry import McpServers
from ..processes.environment import find_program
from ..processes.find_browser import HOW_TO_INSTALL, find_browser
from ..processes.table import ProcessTable
from ..providers.base import Endpoint
from ..providers.endpoints import choose_endpoint, is_listed, models_at, no_models, require_key
from ..providers.errors import ModelError
from ..providers.keys import KeyStore
from ..settings.layers import Layer
from ..settings.loader import Configuration
from ..settings.mcp import definitions_in, unused_keys_in
from ..settings.presets import PRESETS
from ..settings.schema import Settings
from ..setup.sandbox_check import probe_sandbox
from ..skills.sources import load_roles, sources_of
from ..skills.state import SkillRegistry
from ..teams.plugin import TeamPlugin
from .context import AdminContext
from .disk_usage import disk_usage
from .dry_run import try_a_command
from .mcp import standalone_servers
from .survey import SourceRow, survey

# Each with its package, and what it is for.
_PROGRAMS = {
    "git": ("git", "the state of a repository, and its ignored files"),
    "rg": ("ripgrep", "quick searches"),
    "ffmpeg": ("ffmpeg", "videos"),
    "python3": ("python3", "hooks and commands that are Python files"),
    **({"bwrap": ("bubblewrap", "the sandbox")} if sys.platform == "linux" else {}),
}
_INSTALLERS = {
    "apt-get": "sudo apt install",
    "dnf": "sudo dnf install",
    "pacman": "sudo pacman -S",
    "zypper": "sudo zypper install",
    "apk": "sudo apk add",
    "brew": "brew install",
}
_SMALL_WINDOW = 8192
SOURCE_COLUMNS = ("Source", "Found", "In force", "Not in force, and why")


class Check(msgspec.Struct, frozen=True):
    name: str
    status: Literal["ok", "warn", "fail"]
    message: str

    @property
    def mark(self) -> str:
        return {"ok": "✓", "warn": "!", "fail": "✗"}[self.status]


async def run_checks(context: AdminContext) -> tuple[list[Check], list[SourceRow]]:
    try:
        configuration = await context.configuration(warns=False)
    except UserError as error:
        return [Check("settings", "fail", str(error))], []
    env = context.environment(configuration)
    checks = await examine(configuration, context.keys, env, context.processes)
    of_files, rows = examine_files(configuration, env)
    async with standalone_servers(context, configuration, []) as servers:
        checks += [*of_files, *await examine_servers(servers)]
    return checks, rows


async def examine(
    configuration: Configuration, keys: KeyStore, env: Mapping[str, str], processes: ProcessTable
) -> list[Check]:
    files = [
        layer.source for layer in configuration.layers if layer.values and layer.source.endswith(".json")
    ]
    checks = [Check("settings", "warn", warning) for warning in configuration.warnings]
    checks = checks or [Check("settings", "ok", ", ".join(files) or "No file sets any.")]
    async with aclosing(_model_checks(configuration.settings, keys, processes)) as model_checks:
        checks += [check async for check in model_checks]
    checks += [await _sandbox(configuration, env, processes), await _command(configuration, env, processes)]
    usage = await trio.to_thread.run_sync(
        disk_usage, configuration.home, configuration.settings.max_storage_mb, abandon_on_cancel=True
    )
    return [*checks, *_programs(env), Check("storage", "ok", usage)]


async def _model_checks(settings: Settings, keys: KeyStore, processes: ProcessTable) -> AsyncGenerator[Check]:
    """They stop at the first that fails, since the rest depend on it."""
    try:
        endpoint = require_key(choose_endpoint(settings, keys))
    except UserError as error:
        yield Check("provider", "fail", str(error))
        return
    yield Check("provider", "ok", f"{PRESETS[endpoint.provider].label} at {endpoint.server}")
    yield _key(endpoint, keys)
    try:
        names = await models_at(endpoint, settings)
    except UserError as error:
        only_lacks_list = isinstance(error, ModelError) and error.kind == "not_found" and endpoint.model
        yield Check("server", "warn" if only_lacks_list else "fail", str(error))
        return
    yield Check("server", "ok", f"It answers, and lists {counted(len(names), 'model')}.")
    yield _model(endpoint, names)
    if name := endpoint.model or next(iter(names), ""):
        yield await _window(msgspec.structs.replace(endpoint, model=name), settings, processes)


def _key(endpoint: Endpoint, keys: KeyStore) -> Check:
    if endpoint.key_command:
        return Check("key", "ok", f"From {endpoint.key_command.name}")
    if not (key := keys.find(endpoint.provider, endpoint.base_url)):
        return Check("key", "ok", "None is sent.")
    if keys.is_rejected(key.value):
        return Check(
            "key", "fail", f"The key in {key.source} was rejected when last used. Run `bosun login`."
        )
    if not key.is_inherited and keys.path.stat().st_mode & 0o077:
        return Check("key", "warn", f"Others can read {keys.path}. Run `chmod 600` on it.")
    return Check("key", "ok", f"From {key.source}")


def _model(endpoint: Endpoint, names: list[str]) -> Check:
    if not endpoint.model:
        return Check("model", "ok", names[0]) if names else Check("model", "fail", no_models(endpoint))
    if is_listed(endpoint.model, names):
        return Check("model", "ok", endpoint.model)
    if endpoint.provider == "ollama":
        return Check("model", "fail", f"Ollama does not have it. Run `ollama pull {endpoint.model}`.")
    return Check(
        "model", "warn", f"{endpoint.model} is not in the list.{did_you_mean(endpoint.model, names)}"
    )


async def _window(endpoint: Endpoint, settings: Settings, processes: ProcessTable) -> Check:
    window = ContextWindow(endpoint, settings)
    await learn_window(window, endpoint, settings, Ledger((), settings, processes))
    if window.tokens < _SMALL_WINDOW:
        return Check("window", "warn", f"{window.described()}. Give the model at least {_SMALL_WINDOW:,}.")
    return Check("window", "ok" if window.is_known else "warn", window.described())


async def _sandbox(configuration: Configuration, env: Mapping[str, str], processes: ProcessTable) -> Check:
    mode = configuration.settings.sandbox
    if mode == "off":
        trial = configuration.under(Layer("doctor", {"sandbox": "auto"}))
        backend, _ = await probe_sandbox(trial, env, processes)
        offer = f"{backend} would work here." if backend else "No back end would work here."
        return Check("sandbox", "warn", f"It is turned off, so commands are not confined. {offer}")
    backend, shortfall = await probe_sandbox(configuration, env, processes)
    if backend:
        return Check(
            "sandbox", "warn" if shortfall else "ok", shortfall or f"Commands are confined by {backend}."
        )
    if mode == "require":
        return Check("sandbox", "fail", f"Commands are refused. {shortfall}")
    return Check("sandbox", "warn", f"Commands are not confined. {shortfall}")


async def _command(configuration: Configuration, env: Mapping[str, str], processes: ProcessTable) -> Check:
    try:
        await try_a_command(configuration, env, processes)
    except (ToolError, OSError) as error:
        advice = f"Install bosun with another Python than {sys.executable}, and please report this."
        return Check("commands", "fail", f"A trial command did not run. {error} {advice}")
    return Check("commands", "ok", "A worker has run a trial command.")


def _programs(env: Mapping[str, str]) -> Iterator[Check]:
    usual = _INSTALLERS["brew" if sys.platform == "darwin" else "apt-get"]
    install = next((command for name, command in _INSTALLERS.items() if find_program(name, env)), usual)
    for name, (package, purpose) in _PROGRAMS.items():
        if path := find_program(name, env):
            yield Check(name, "ok", path)
        else:
            yield Check(name, "warn", f"Missing, and needed for {purpose}. Run `{install} {package}`.")
    if path := find_browser(env):
        yield Check("browser", "ok", path)
    else:
        yield Check("browser", "warn", f"Missing, and needed for screenshots. {HOW_TO_INSTALL}")


def examine_files(
    configuration: Configuration, env: Mapping[str, str]
) -> tuple[list[Check], list[SourceRow]]:
    warnings: list[str] = []
    sources, skills, hooks = sources_of(configuration, warnings), SkillRegistry(), HookRegistry()
    skills.define(sources, configuration.settings, warnings)
    TeamPlugin().define(sources, warnings)
    hooks.define(configuration, sources, skills.layers, warnings)
    roles = load_roles(sources, warnings)
    definitions_in(configuration.layers, {**env, **configuration.settings.env}, warnings)
    warnings += unused_keys_in(configuration.layers)
    checks = [Check("files", "warn", warning) for warning in warnings]
    if count := sum(map(len, hooks.by_event.values())):
        checks.append(Check("hooks", "ok", f"{counted(count, 'hook')}, for {', '.join(hooks.by_event)}"))
    return checks, survey(configuration, sources, skills, roles, env, warnings)


async def examine_servers(servers: McpServers) -> list[Check]:
    await servers.settled()
    checks = [
        Check("mcp", "ok", f"{name} connected, {counted(len(one.tools), 'tool')}")
        if one.state == "connected"
        else Check("mcp", "fail" if one.state == "failed" else "warn", f"{name} {one.trouble}")
        for name, one in servers.by_name.items()
    ]
    return servers.deps.redactor.value(checks)
