"""The commands on models: /model, /login, /effort, /local and /doctor."""

import re
from typing import get_args

import trio
from msgspec.structs import replace

from ...protocol.events import Option
from ...protocol.interaction import Info, Table
from ...protocol.text import valid_text
from ..agent.state import Agent
from ..errors import UsageError
from ..settings.files import save_setting
from ..settings.presets import PRESETS
from ..settings.schema import Effort
from .base import one_of

_DEFAULT = "default"
EFFORTS = (*get_args(Effort), _DEFAULT)


async def model(agent: Agent, argument: str) -> None:
    """Switch the model or the provider, and keep the conversation."""
    from .switch_model import switch_model

    words = argument.split()
    is_place = bool(words) and (words[0] in PRESETS or bool(re.match("https?://", words[0])))
    place, names = (words[0], words[1:]) if is_place else ("", words)
    if len(names) > 1:
        raise UsageError("Give a model, or a provider or an address and then a model: /model ollama qwen3.")
    await switch_model(agent, place, "".join(names))


async def login(agent: Agent, _: str) -> None:
    """Replace the API key. It is tested before it is saved."""
    from .switch_model import replace_key

    await replace_key(agent)


async def effort(agent: Agent, level: str) -> None:
    """Set how much the model thinks, and save the choice."""
    current = agent.settings.reasoning_effort or _DEFAULT
    options = (Option(name, name, "as the model comes" if name == _DEFAULT else "") for name in EFFORTS)
    if chosen := level or await agent.frontend.pick("Effort", options, current):
        value = None if one_of(chosen, EFFORTS) == _DEFAULT else chosen
        save_setting(agent.config.home, "reasoning_effort", value)
        agent.config.change(reasoning_effort=value)
    await agent.frontend.emit(Info(f"The effort is {chosen or current}."))


async def local(agent: Agent, _: str) -> None:
    """List local servers, their models, and model files on disk."""
    from ..setup.discovery import discover_providers, model_files

    rows: list[tuple[str, ...]] = []
    for one in await discover_providers(agent.settings, agent.session.keys):
        if one.is_server:
            rows += [(one.provider, one.state), *(("", name) for name in one.models)]
    await agent.frontend.emit(Table("Servers: /model <provider> <model> switches", tuple(rows)))
    if files := await trio.to_thread.run_sync(model_files, agent.executor.env, abandon_on_cancel=True):
        sized = ((f"{path.stat().st_size / 1e9:.1f} GB", valid_text(str(path))) for path in files)
        await agent.frontend.emit(
            Table("GGUF files: `llama-server --jinja -m <file>` serves one", tuple(sized))
        )


async def doctor(agent: Agent, _: str) -> None:
    """Check the settings, the model, the sandbox and the programs."""
    from ..admin.doctor import SOURCE_COLUMNS, examine, examine_files, examine_servers

    configuration = replace(agent.config.files, settings=agent.settings)
    checks = await examine(configuration, agent.session.keys, agent.executor.env, agent.executor.processes)
    of_files, sources = examine_files(configuration, agent.executor.env)
    checks += of_files
    checks += await examine_servers(servers) if (servers := agent.session.mcp.loaded) else []
    rows = ((f"{check.mark} {check.name}", valid_text(" ".join(check.message.split()))) for check in checks)
    await agent.frontend.emit(Table("Checks", tuple(rows)))
    await agent.frontend.emit(Table("Your set-up", (SOURCE_COLUMNS, *(row.cells for row in sources))))
