"""Import Claude Code's user settings: `bosun import claude`. None of bosun's is replaced."""

import json
import os
from pathlib import Path
from typing import Any

from ...protocol.events import Option, Question
from ...protocol.text import one_line
from ..errors import UsageError, UserError
from ..settings.claude_code import from_claude_settings
from ..settings.files import edit_json
from ..settings.hooks import hooks_in
from ..settings.layers import FILE_NAMES
from ..settings.project_scope import Claim
from ..settings.validation import parse_object, read_settings_file, read_small_file
from .context import AdminContext

_MAX_STATE_BYTES = 256 * 2**20  # That file also holds a history.


async def import_claude(context: AdminContext, *, is_approved: bool, can_ask: bool) -> bool:
    """False if the user declines."""
    home, dialog, warnings = (await context.configuration(warns=False)).home, context.dialog, list[str]()
    folder = Path(os.path.expanduser(name)) if (name := context.inherited.get("CLAUDE_CONFIG_DIR")) else None
    claims = _new_to(home, _found_in_claude(folder, warnings), warnings)
    for warning in dict.fromkeys(warnings):
        await dialog.warn(warning)
    if not claims:
        await dialog.say("Claude Code's settings have no permissions, hooks or MCP servers that bosun lacks.")
        return True
    await dialog.say(
        "\n".join(["From Claude Code:", *(f"  {one_line(line)}" for one in claims for line in one.lines)])
    )
    if not is_approved and not can_ask:
        raise UsageError("Nothing was copied, since nobody can be asked. --yes copies all of this.")
    question = Question(
        "confirm", "Copy these to your settings?", (Option("y", "copy"), Option("n", "do not")), default="n"
    )
    if not is_approved and (await dialog.ask(question)).key != "y":
        await dialog.say("Nothing was copied.")
        return False
    await dialog.say(
        f"Copied to {copy_to(home, claims)}. Skills, commands, agents and CLAUDE.md are read where they are."
    )
    return True


def _found_in_claude(folder: Path | None, warnings: list[str]) -> dict[str, Any]:
    """As bosun's settings. `folder` is that of CLAUDE_CONFIG_DIR."""
    settings, state = (
        (folder or Path.home() / ".claude") / "settings.json",
        (folder or Path.home()) / ".claude.json",
    )
    if not (os.path.exists(settings) or os.path.exists(state)):
        raise UserError(f"There is nothing to import: neither {settings} nor {state} exists.")
    values = from_claude_settings(
        read_settings_file(settings) or b"", settings, warnings, f"{settings.parent}/"
    )
    if state.is_file() and state.stat().st_size <= _MAX_STATE_BYTES:
        servers = {"mcpServers": parse_object(state.read_bytes(), state).get("mcpServers") or {}}
        theirs = from_claude_settings(json.dumps(servers).encode(), state, warnings)
        values["mcp_servers"] = values.get("mcp_servers", {}) | theirs.get("mcp_servers", {})
    values["hooks"] = _usable_hooks(values.get("hooks", {}), str(settings), warnings)
    return values


def _new_to(home: Path, found: dict[str, Any], warnings: list[str]) -> list[Claim]:
    path = home / FILE_NAMES[0]
    ours, claims = parse_object(read_small_file(path), path), list[Claim]()
    if "permission" in found and not ours.get("permission"):
        claims.append(Claim("permission", found["permission"], "trust"))
    for group in ("permissions", "hooks"):
        for key, items in found.get(group, {}).items():
            if new := [one for one in items if one not in (ours.get(group) or {}).get(key, ())]:
                claims.append(Claim(f"{group}.{key}", new, "trust"))
    for name, entry in found.get("mcp_servers", {}).items():
        if (own := (ours.get("mcp_servers") or {}).get(name)) is None:
            claims.append(Claim(f"mcp_servers.{name}", entry, "trust"))
        elif own != entry:
            warnings.append(f"You have an MCP server called {name} already, which stays as it is.")
    return claims


def copy_to(home: Path, claims: list[Claim]) -> Path:
    with edit_json(path := home / FILE_NAMES[0]) as values:
        for claim in claims:
            group, dot, key = claim.key.partition(".")
            if not dot:
                values[group] = claim.value
                continue
            within = values[group] = values.get(group) or {}
            within[key] = (
                [*(within.get(key) or ()), *claim.value] if isinstance(claim.value, list) else claim.value
            )
    return path


def _usable_hooks(hooks: dict[str, list[dict[str, Any]]], source: str, warnings: list[str]) -> dict[str, Any]:
    """One that can never run would be complained of at every start."""
    usable: dict[str, list[dict[str, Any]]] = {}
    for event, groups in hooks.items():
        for group in groups:
            handlers = group["hooks"] if isinstance(group.get("hooks"), list) else [None]
            if kept := [
                one
                for one in handlers
                if any(hooks_in({event: [group | {"hooks": [one]}]}, source, warnings))
            ]:
                usable.setdefault(event, []).append(group | {"hooks": kept})
    return usable
