from ...protocol.events import Option
from ...protocol.interaction import Info, Table
from ...protocol.text import counted
from ..agent.state import Session
from ..errors import UsageError, did_you_mean
from ..settings.files import save_setting
from ..settings.schema import CLAUDE_PERMISSIONS
from .base import change, one_of, pick

MODES = {
    "readonly": "changes are refused",
    "ask": "edits and commands ask first",
    "accept-edits": "edits run; deletions and commands ask",
    "auto": "only what is sensitive or dangerous asks",
}


async def permissions(session: Session, argument: str) -> None:
    """Show or change what runs without asking."""
    first, _, rest = argument.partition(" ")
    if first in ACTIONS:
        await ACTIONS[first](session, rest.strip())
    elif argument:
        await _switch(session, argument)
    else:
        await _list(session, "")
        current = session.settings.permission
        options = [Option(mode, mode, meaning) for mode, meaning in MODES.items()]
        options.append(Option("default", "save as default", f"start every session in {current}"))
        if key := await pick(session, "Permission mode", options, current):
            await (_save_default(session, current) if key == "default" else _switch(session, key))


async def _switch(session: Session, name: str) -> None:
    mode = one_of(CLAUDE_PERMISSIONS.get(name, name), MODES)
    change(session, permission=mode)
    await session.emit(Info(f"Permission is {mode} for this session: {MODES[mode]}."))


async def _save_default(session: Session, name: str) -> None:
    if not name:
        raise UsageError(f"Name the mode, as in: /permissions default {session.settings.permission}")
    mode = one_of(CLAUDE_PERMISSIONS.get(name, name), MODES)
    save_setting(session.home, "permission", mode)
    change(session, permission=mode)
    await session.emit(Info(f"Permission is {mode}, now and in new sessions."))


async def _list(session: Session, _: str) -> None:
    grants = session.gate.grants
    scopes = {
        "this session": grants.for_session,
        "this project": grants.for_project,
        "everywhere": grants.everywhere,
    }
    widest = {grant: scope for scope, given in scopes.items() for grant in given}
    widest |= dict.fromkeys(grants.ignored, "ignored: it would allow anything")
    if widest:
        await session.emit(Table("Approvals", tuple(widest.items())))
    if rules := session.gate.rules:
        await session.emit(Table("Rules", tuple((rule.action, rule.text, rule.source) for rule in rules)))
    if not widest and not rules:
        await session.emit(
            Info(f"Permission is {session.settings.permission}, with no rules or saved approvals.")
        )


async def _remove(session: Session, entry: str) -> None:
    grants = session.gate.grants
    if entry not in (known := [*grants.in_force, *grants.ignored]):
        raise UsageError(
            f"No approval is called {entry!r}.{did_you_mean(entry, known)} See /permissions list."
        )
    grants.forget([entry])
    await session.emit(Info(f"Forgot {entry}."))


async def _reset(session: Session, _: str) -> None:
    grants = session.gate.grants
    forgotten = list({*grants.for_session, *grants.for_project})
    grants.forget(forgotten, everywhere=False)
    await session.emit(Info(f"Forgot {counted(len(forgotten), 'approval')} for this project."))


ACTIONS = {"default": _save_default, "list": _list, "remove": _remove, "reset": _reset}
