from typing import get_args

from msgspec.structs import replace

from ...protocol.interaction import Info, Table
from ..agent.state import Session
from ..settings.schema import SandboxMode
from ..workspace.added_directories import with_folder
from .base import change, one_of


async def sandbox(session: Session, argument: str) -> None:
    """Show what confines commands, or switch it for this session."""
    if argument not in ("", "status"):
        change(session, sandbox=one_of(argument, get_args(SandboxMode)))
    settings = session.settings
    backend = await session.sandbox.backend(settings, session.workspace)
    refused = "refused" if settings.sandbox == "require" else "not confined"
    rows = [("mode", settings.sandbox), ("commands", f"confined by {backend.name}" if backend else refused)]
    if backend:
        rows.append(("writable", ", ".join([*map(str, session.workspace.folders), *settings.sandbox_write])))
        rows.append(("network", "on" if settings.sandbox_network else "off"))
        if opened := [*settings.sandbox_read, *settings.sandbox_sockets]:
            rows.append(("opened", ", ".join(opened)))
    if settings.sandbox == "off":
        possible = await session.sandbox.backend(replace(settings, sandbox="auto"), session.workspace)
        rows.append(("available", possible.name if possible else "no back end"))
    elif session.sandbox.shortfall:
        rows.append(("limits", session.sandbox.shortfall))
    await session.emit(Table("Sandbox", tuple(rows)))


async def add_dir(session: Session, name: str) -> None:
    """Also work in another folder, for this session."""
    if name:
        session.workspace = with_folder(session.workspace, name.strip("\"'"), session.gate.credentials)
        session.workers.is_short = True
    await session.emit(Info(f"Working in {', '.join(map(str, session.workspace.folders))}."))
