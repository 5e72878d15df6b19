"""`bosun mcp` and `bosun import`: with the supervisor's parts, but no session and no screen."""

import os
from pathlib import Path

from ..protocol.events import Option, Question
from ..protocol.text import one_line
from ..supervisor.admin.import_claude import copy_to, found_in_claude, new_to
from ..supervisor.errors import UsageError
from ..supervisor.mcp import manage
from ..supervisor.mcp.connection import Server
from .cli.context import CliContext
from .console.keyboard import Keyboard
from .headless.json_lines import json_line


async def mcp(words: list[str], errand: CliContext) -> int:
    configuration, dialog, warnings = await errand.configuration(), errand.dialog, list[str]()
    action, *rest = words or ["list"]
    if action == "add":
        await dialog.say(
            f"Added {(name := manage.add_server(configuration.home, rest))}. `bosun mcp {name}` tries it."
        )
        return 0
    if action == "remove":
        await dialog.say(manage.remove_server(configuration.home, manage.the_name(action, rest)))
        return 0
    async with errand.servers(configuration, warnings) as servers:
        for warning in warnings:
            await dialog.warn(warning)
        if action in ("login", "logout"):
            sign = manage.log_in if action == "login" else manage.log_out
            await sign(servers.named(manage.the_name(action, rest)), servers.deps, dialog.emit)
            return 0
        is_one = action not in ("list", "reload")
        chosen = [servers.named(action)] if is_one else list(servers.by_name.values())
        if rest:
            raise UsageError(f"`bosun mcp {action}` takes nothing more. See bosun mcp --help.")
        await dialog.doing("connecting")
        await servers.settled(chosen)
        if errand.as_json:
            for server in chosen:
                await errand.stdout.write(json_line(errand.redactor.value(_as_json(server))))
        else:
            await dialog.emit(manage.details(chosen[0]) if is_one else manage.overview(chosen))
        return int(bool(warnings) or any(one.state not in ("connected", "disabled") for one in chosen))


def _as_json(server: Server) -> dict[str, object]:
    fields = {"name": server.name, "transport": server.definition.transport, "status": server.state}
    return {"type": "mcp_server", **fields, "error": server.fault or None, "tools": list(server.tools)}


async def import_claude(is_approved: bool, errand: CliContext) -> int:
    home, dialog, warnings = (await errand.configuration(warns=False)).home, errand.dialog, list[str]()
    folder = Path(os.path.expanduser(name)) if (name := errand.inherited.get("CLAUDE_CONFIG_DIR")) else None
    claims = new_to(home, found_in_claude(folder, warnings), warnings)
    for warning in dict.fromkeys(warnings):
        await dialog.warn(warning)
    if not claims:
        await dialog.say("Claude Code's settings have no permissions, hooks or MCP servers that bosun lacks.")
        return 0
    await dialog.say(
        "\n".join(["From Claude Code:", *(f"  {one_line(line)}" for one in claims for line in one.lines)])
    )
    if not is_approved and not Keyboard.is_there():
        raise UsageError("Nothing was copied, since nobody can be asked. --yes copies all of this.")
    question = Question(
        "confirm", "Copy these to your settings?", (Option("y", "copy"), Option("n", "do not")), default="n"
    )
    if not is_approved and (await dialog.ask(question)).key != "y":
        await dialog.say("Nothing was copied.")
        return 1
    await dialog.say(
        f"Copied to {copy_to(home, claims)}. Skills, commands, agents and CLAUDE.md are read where they are."
    )
    return 0
