"""The kinds of helper: two that are built in, and one for each agent file."""

import re
from collections.abc import Iterable
from pathlib import Path

import msgspec

from ..extensions.files import Source


class Role(msgspec.Struct, frozen=True):
    name: str
    description: str
    instructions: str
    is_read_only: bool = False
    tools: frozenset[str] | None = None  # None is all that its parent has.
    withheld: frozenset[str] = frozenset()
    model: str | None = None
    path: Path | None = None
    unknown_tools: tuple[str, ...] = ()


ENGINEER = Role(
    "engineer",
    "Changes files and runs commands",
    "Carry the task out in full, and run what shows that it works.",
)
RESEARCHER = Role(
    "researcher",
    "Reads and searches, and changes nothing",
    "Find out what is asked. Give the evidence as path:line, and say what you could not establish.",
    is_read_only=True,
)
BUILT_IN = {role.name: role for role in (ENGINEER, RESEARCHER)}
# What other agents call them.
OTHER_NAMES = {"general-purpose": ENGINEER, "explore": RESEARCHER, "plan": RESEARCHER}


def role_name(written: str) -> str:
    """It becomes part of the names of folders and branches."""
    return "-".join(re.findall(r"\w+", written.lower()))[:48]


def load_roles(sources: Iterable[Source], warnings: list[str]) -> dict[str, Role]:
    """Of two with one name, the project's wins over the user's, and bosun's folder over Claude Code's."""
    files = [(source.path, source.content) for source in sources if source.shelf.kind == "agent"]
    if not files:
        return BUILT_IN
    from .agent_files import roles_in  # YAML is slow to import.

    return BUILT_IN | {role.name: role for role in roles_in(files, warnings)}
