"""Import the user's settings for another agent: `bosun import`. None of bosun's is replaced."""

from pathlib import Path
from typing import Any

from ...protocol.events import Option, Question
from ...protocol.text import one_line
from ..agent.unused import notices_of
from ..errors import UsageError, UserError
from ..permissions.caveats import caveat_of
from ..settings.files import edit_json
from ..settings.importable import importable
from ..settings.layers import FILE_NAMES
from ..settings.other_agents import users_configs
from ..settings.project_scope import Claim
from ..settings.validation import Unused
from .context import AdminContext

AGENTS = {"claude": "Claude Code", "codex": "Codex", "opencode": "opencode"}


async def import_settings(context: AdminContext, agent: str, *, is_approved: bool, can_ask: bool) -> bool:
    """False if the user declines."""
    home, dialog, warnings, unused = context.home, context.dialog, list[str](), list[Unused]()
    if not (files := importable(agent, home, warnings, unused)):
        raise UserError(
            f"There is nothing to import: found no {' or '.join(map(str, users_configs()[agent]))}."
        )
    for warning in [*dict.fromkeys(warnings), *notices_of(unused)]:
        await dialog.warn(warning)
    if not (claims := [claim for one in files for claim in one.new]):
        await dialog.say(f"{AGENTS[agent]}'s settings have nothing to copy that bosun's lack.")
        return True
    lines = (f"  {one_line(line)}" for one in claims for line in one.lines(caveat_of))
    await dialog.say("\n".join([f"From {AGENTS[agent]}:", *lines]))
    if not is_approved and not can_ask:
        raise UsageError("Nothing was copied, since nobody can be asked. --yes copies all of this.")
    question = Question(
        "confirm", "Copy these to your settings?", (Option("y", "copy"), Option("n", "do not")), default="n"
    )
    if not is_approved and (await dialog.ask(question)).key != "y":
        await dialog.say("Nothing was copied.")
        return False
    await dialog.say(
        f"Copied to {copy_to(home, claims)}. Skills, commands and instructions are read where they are."
    )
    return True


def copy_to(home: Path, claims: list[Claim]) -> Path:
    with edit_json(path := home / FILE_NAMES[0]) as values:
        for claim in claims:
            group, dot, key = claim.key.partition(".")
            if dot:
                within = values[group] = values.get(group) or {}
                is_by_folder = group == "project_mcp_servers"
                within[key] = (
                    (within.get(key) or {}) | claim.value
                    if is_by_folder
                    else _added(within.get(key), claim.value)
                )
            else:
                values[group] = _added(values.get(group), claim.value)
    return path


def _added(earlier: Any, value: Any) -> Any:
    return [*(earlier or ()), *value] if isinstance(value, list) else value
