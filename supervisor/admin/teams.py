"""List and describe team recipes and saved teams: `bosun team list` and `describe`."""

import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import msgspec

from ...protocol.text import headline, valid_text
from ..errors import UsageError, did_you_mean
from ..journal.store import SessionStore
from ..journal.team_entries import TeamRecord
from ..permissions.roles import role_name
from ..settings.loader import Configuration
from ..setup.dialog import Dialog
from ..skills.sources import load_roles, sources_of
from ..teams.prompt import roster, whole_board
from ..teams.recipes import Recipe, bundled_recipes, recipes_in
from ..teams.store import saved_team, state_of
from .context import AdminContext

_MAX_SEARCHED = 50  # The newest sessions that have had subagents.


class TeamListing(NamedTuple):
    """A recipe or a team, in both forms that can be printed."""

    text: tuple[str, ...]  # The cells of its row in a list, or the lines of its description.
    json: dict[str, object]


async def list_teams(context: AdminContext) -> tuple[list[TeamListing], list[TeamListing]]:
    """The recipes, and this directory's unfinished teams."""
    configuration = await context.configuration()
    recipes = [
        TeamListing(
            (one.slug, ", ".join(member.name for member in one.members), headline(one.description)),
            _recipe_json(one),
        )
        for one in (await _recipes(configuration, context.dialog)).values()
    ]
    teams = [
        TeamListing((record.began.id, record.progress, state_of(record, folder)), _team_json(record, folder))
        for record, folder in _teams(configuration.home, valid_text(str(configuration.folder)))
        if not record.is_finished
    ]
    return recipes, teams


async def describe_team(context: AdminContext, name: str) -> TeamListing:
    configuration = await context.configuration()
    recipes = await _recipes(configuration, context.dialog)
    if recipe := recipes.get(role_name(name)):
        members = (f"  {one.name}: {one.role}{', isolated' * one.isolate}" for one in recipe.members)
        facts = [
            f"From: {recipe.origin}",
            f"Permission: at most {recipe.permission}",
            f"Lead: {recipe.lead or 'none'}",
        ]
        lines = (f"{name}: {recipe.description}", *facts, "Members:", *members, "", recipe.brief)
        return TeamListing(lines, _recipe_json(recipe))
    for record, folder in _teams(configuration.home):
        if record.began.id == name:
            fields = _team_json(record, folder)
            lines = (
                f"{name}: {fields['state']}",
                f"Session: {folder.name}",
                roster(record),
                *whole_board(record),
            )
            return TeamListing(lines, fields)
    hint = did_you_mean(name, recipes) or " `bosun team list` lists them."
    raise UsageError(f"No recipe or team is called {name!r}.{hint}")


async def _recipes(configuration: Configuration, dialog: Dialog) -> dict[str, Recipe]:
    sources = sources_of(configuration, warnings := list[str]())
    roles = load_roles(sources, warnings)
    recipes = bundled_recipes() | recipes_in(
        (one for one in sources if one.source_dir.kind == "team"), warnings
    )
    warnings += (fault for recipe in recipes.values() for fault in recipe.faults(roles))
    for warning in warnings:
        await dialog.warn(warning)
    return recipes


def _teams(home: Path, cwd: str | None = None) -> Iterator[tuple[TeamRecord, Path]]:
    store = SessionStore(home)
    folders = (store.folder / one.id for one in store.newest_first() if cwd in (None, one.summary.cwd))
    for folder in itertools.islice((one for one in folders if (one / "helpers").is_dir()), _MAX_SEARCHED):
        if record := saved_team(folder):
            yield record, folder


def _recipe_json(recipe: Recipe) -> dict[str, object]:
    return {"type": "recipe", **msgspec.to_builtins(recipe)}


def _team_json(record: TeamRecord, folder: Path) -> dict[str, object]:
    tasks = [msgspec.structs.asdict(one) | {"state": record.state_of(one)} for one in record.tasks.values()]
    fields = {"id": record.began.id, "session_id": folder.name, "state": state_of(record, folder)}
    return {"type": "team_state", **fields, "members": list(record.members.values()), "tasks": tasks}
