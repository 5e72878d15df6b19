"""Team recipes: reading `teams/<slug>.md`."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import msgspec

from ...protocol.teams import TEAM_WORDS
from ...protocol.text import valid_text
from ..errors import did_you_mean
from ..journal.team_entries import BOSUN, CONVERSATION, LEAD, Member
from ..permissions.roles import OTHER_NAMES, role_name
from ..settings.frontmatter import FrontmatterError, flag_of, prose_of, split, text_of
from ..settings.schema import Permission
from ..settings.sources import Source
from ..skills.agent_files import permission_in

MAX_MEMBERS = 16
RESERVED_NAMES = (LEAD, CONVERSATION, BOSUN, "coordinator", "user", "all", "main")

_FIELDS = ("description", "permission", "members", "lead")
_BUNDLED = Path(__file__).with_name("bundled")


class Recipe(msgspec.Struct, frozen=True):
    slug: str
    description: str
    brief: str
    permission: Permission
    members: tuple[Member, ...]
    lead: str = ""
    origin: str = "bundled"

    def faults(self, roles: Iterable[str]) -> list[str]:
        known = {*roles, *OTHER_NAMES}
        missing = [f"no role is called {one.role}" for one in self.members if one.role not in known]
        if self.lead and self.lead not in {*known, *(one.name for one in self.members)}:
            missing.append(f"its lead, {self.lead}, is no member and no role")
        return [f"The recipe {self.slug} cannot start: {fault}." for fault in missing]


def bundled_recipes() -> dict[str, Recipe]:
    return {
        path.stem: _recipe(path.stem, path.read_bytes(), "bundled") for path in sorted(_BUNDLED.glob("*.md"))
    }


def recipes_in(sources: Iterable[Source], warnings: list[str]) -> dict[str, Recipe]:
    found: dict[str, Recipe] = {}
    for source in sources:
        try:
            recipe = _recipe(role_name(source.name), source.content, valid_text(str(source.path)))
            found[recipe.slug] = recipe
        except FrontmatterError as error:
            warnings.append(f"Skipped {source.path}, which {error}.")
    return found


def _recipe(slug: str, content: bytes, origin: str) -> Recipe:
    if not slug or slug in TEAM_WORDS:
        raise FrontmatterError("has a name that /team cannot take. Rename the file")
    fields, brief = split(content)
    for key in fields.keys() - set(_FIELDS):
        if hint := did_you_mean(key, _FIELDS, 0.75):  # Ignoring it could drop a limit.
            raise FrontmatterError(f"has the field {key!r}.{hint} Correct it")
    if not isinstance(written := fields.get("members"), list) or not 0 < len(written) <= MAX_MEMBERS:
        raise FrontmatterError(f"must list 1 to {MAX_MEMBERS} members, each as {{name: dev, role: engineer}}")
    members = tuple(map(_member, written))
    if len({member.name for member in members}) < len(members):
        raise FrontmatterError("has two members of one name")
    lead = role_name(text_of(fields, "lead"))
    return Recipe(slug, prose_of(fields, "description"), brief, permission_in(fields), members, lead, origin)


def _member(written: Any) -> Member:
    fields = written if isinstance(written, dict) else {"role": written}
    if unknown := fields.keys() - {"name", "role", "isolate"}:
        raise FrontmatterError(f"gives a member {min(unknown)!r}. A member has name, role and isolate")
    if not (role := role_name(text_of(fields, "role"))):
        raise FrontmatterError("has a member without a role")
    if (name := role_name(text_of(fields, "name")) or role) in RESERVED_NAMES:
        raise FrontmatterError(f"calls a member {name}, which is reserved. Give it another name")
    return Member(name, role, flag_of(fields, "isolate"))
