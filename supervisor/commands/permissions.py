"""The /permissions command."""

from ...protocol.events import Option
from ...protocol.interaction import PERMISSION_MODES, Info, Table
from ...protocol.text import counted
from ..agent.state import Agent
from ..errors import UsageError, did_you_mean
from ..settings.files import save_setting
from ..settings.schema import CLAUDE_PERMISSIONS
from .base import one_of


async def permissions(agent: Agent, argument: str) -> None:
    """Show or change the permission mode and saved approvals."""
    first, _, rest = argument.partition(" ")
    if first in ACTIONS:
        await ACTIONS[first](agent, rest.strip())
    elif argument:
        await _switch(agent, argument)
    else:
        await _list(agent, "")
        current = agent.settings.permission
        options = [Option(mode, mode, meaning) for mode, meaning in PERMISSION_MODES.items()]
        options.append(Option("default", "save as default", f"start every session in {current}"))
        if key := await agent.frontend.pick("Permission mode", options, current):
            await (_save_default(agent, current) if key == "default" else _switch(agent, key))


async def _switch(agent: Agent, name: str) -> None:
    mode = one_of(CLAUDE_PERMISSIONS.get(name, name), PERMISSION_MODES)
    agent.config.change(permission=mode)
    await agent.frontend.emit(
        Info(f"The permission mode is {mode} for this session: {PERMISSION_MODES[mode]}.")
    )


async def _save_default(agent: Agent, name: str) -> None:
    if not name:
        raise UsageError(f"Name the mode, as in: /permissions default {agent.settings.permission}")
    mode = one_of(CLAUDE_PERMISSIONS.get(name, name), PERMISSION_MODES)
    save_setting(agent.config.home, "permission", mode)
    agent.config.change(permission=mode)
    await agent.frontend.emit(Info(f"The permission mode is {mode}, now and in new sessions."))


async def _list(agent: Agent, _: str) -> None:
    grants = agent.permissions.gate.grants
    scopes = {
        "this session": grants.for_session,
        "this project": grants.for_project,
        "everywhere": grants.everywhere,
    }
    widest = {grant: scope for scope, given in scopes.items() for grant in given}
    widest |= dict.fromkeys(grants.ignored, "ignored: it would allow anything")
    if widest:
        await agent.frontend.emit(Table("Approvals", tuple(widest.items())))
    if rules := agent.permissions.gate.rules:
        await agent.frontend.emit(
            Table("Rules", tuple((rule.action, rule.text, rule.source) for rule in rules))
        )
    if not widest and not rules:
        await agent.frontend.emit(
            Info(f"The permission mode is {agent.settings.permission}, with no rules or saved approvals.")
        )


async def _remove(agent: Agent, entry: str) -> None:
    grants = agent.permissions.gate.grants
    if entry not in (known := [*grants.in_force, *grants.ignored]):
        raise UsageError(
            f"No approval is called {entry!r}.{did_you_mean(entry, known)} See /permissions list."
        )
    grants.forget([entry])
    await agent.frontend.emit(Info(f"Forgot {entry}."))


async def _reset(agent: Agent, _: str) -> None:
    grants = agent.permissions.gate.grants
    forgotten = list({*grants.for_session, *grants.for_project})
    grants.forget(forgotten, everywhere=False)
    await agent.frontend.emit(Info(f"Forgot {counted(len(forgotten), 'approval')} for this project."))


ACTIONS = {"default": _save_default, "list": _list, "remove": _remove, "reset": _reset}
