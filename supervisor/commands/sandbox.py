"""The /sandbox and /add-dir commands."""

from typing import get_args

from msgspec.structs import replace

from ...protocol.interaction import Info, Table
from ..agent.state import Agent
from ..settings.schema import SandboxMode
from .base import one_of


async def sandbox(agent: Agent, argument: str) -> None:
    """Show the sandbox's status, or switch it for this session."""
    executor = agent.executor
    if argument not in ("", "status"):
        agent.config.change(sandbox=one_of(argument, get_args(SandboxMode)))
    settings = agent.settings
    backend = await executor.backend()
    refused = "refused" if settings.sandbox == "require" else "not confined"
    rows = [("mode", settings.sandbox), ("commands", f"confined by {backend.name}" if backend else refused)]
    if backend:
        rows.append(("writable", ", ".join([*map(str, agent.workspace.folders), *settings.sandbox_write])))
        rows.append(("network", "on" if settings.sandbox_network else "off"))
        if opened := [*settings.sandbox_read, *settings.sandbox_sockets]:
            rows.append(("opened", ", ".join(opened)))
    if settings.sandbox == "off":
        possible = await executor.sandbox.backend(replace(settings, sandbox="auto"), agent.workspace)
        rows.append(("available", possible.name if possible else "no back end"))
    elif executor.sandbox.shortfall:
        rows.append(("limits", executor.sandbox.shortfall))
    await agent.frontend.emit(Table("Sandbox", tuple(rows)))


async def add_dir(agent: Agent, name: str) -> None:
    """Also work in another folder, for this session."""
    if name:
        agent.add_directory(name.strip("\"'"))
    await agent.frontend.emit(Info(f"Working in {', '.join(map(str, agent.workspace.folders))}."))
