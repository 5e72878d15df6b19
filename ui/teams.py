"""`bosun team list` and `describe`, which only read."""

import itertools
from collections.abc import Iterator
from pathlib import Path

import msgspec

from ..protocol.interaction import Table
from ..protocol.text import headline, valid_text
from ..supervisor.errors import UsageError, did_you_mean
from ..supervisor.journal.store import SessionStore
from ..supervisor.journal.team_entries import TeamRecord
from ..supervisor.permissions.roles import role_name
from ..supervisor.settings.loader import Configuration
from ..supervisor.skills.sources import load_roles, sources_of
from ..supervisor.teams.prompt import roster, whole_board
from ..supervisor.teams.recipes import Recipe, bundled_recipes, recipes_in
from ..supervisor.teams.store import saved_team, state_of
from .cli.context import CliContext
from .headless.json_lines import json_line

_MAX_SEARCHED = 50  # The newest sessions that have had helpers.


async def list_all(errand: CliContext) -> int:
    configuration = await errand.configuration()
    recipes, here = await _recipes(configuration, errand), valid_text(str(configuration.folder))
    teams = [
        (record, folder) for record, folder in _teams(configuration.home, here) if not record.is_finished
    ]
    if errand.as_json:
        for fields in (*map(_of_recipe, recipes.values()), *itertools.starmap(_of_team, teams)):
            await errand.stdout.write(json_line(fields))
        return 0
    rows = (
        (one.slug, ", ".join(member.name for member in one.members), headline(one.description))
        for one in recipes.values()
    )
    await errand.dialog.emit(Table("Recipes", tuple(rows)))
    if teams:
        rows = ((record.began.id, record.progress, state_of(record, folder)) for record, folder in teams)
        await errand.dialog.emit(Table("Teams", tuple(rows)))
    return 0


async def describe(name: str, errand: CliContext) -> int:
    configuration = await errand.configuration()
    recipes = await _recipes(configuration, errand)
    if recipe := recipes.get(role_name(name)):
        fields = _of_recipe(recipe)
        members = (f"  {one.name}: {one.role}{', isolated' * one.isolate}" for one in recipe.members)
        facts = [
            f"From: {recipe.origin}",
            f"Permission: at most {recipe.permission}",
            f"Lead: {recipe.lead or 'none'}",
        ]
        lines = [f"{name}: {recipe.description}", *facts, "Members:", *members, "", recipe.brief]
    elif found := next((one for one in _teams(configuration.home) if one[0].began.id == name), None):
        record, folder = found
        fields = _of_team(record, folder)
        lines = [
            f"{name}: {fields['state']}",
            f"Session: {folder.name}",
            roster(record),
            *whole_board(record),
        ]
    else:
        hint = did_you_mean(name, recipes) or " `bosun team list` lists them."
        raise UsageError(f"No recipe or team is called {name!r}.{hint}")
    await (errand.stdout.write(json_line(fields)) if errand.as_json else errand.dialog.say("\n".join(lines)))
    return 0


async def _recipes(configuration: Configuration, errand: CliContext) -> dict[str, Recipe]:
    sources = sources_of(configuration, warnings := list[str]())
    roles = load_roles(sources, warnings)
    recipes = bundled_recipes() | recipes_in((one for one in sources if one.shelf.kind == "team"), warnings)
    warnings += (fault for recipe in recipes.values() for fault in recipe.faults(roles))
    for warning in warnings:
        await errand.dialog.warn(warning)
    return recipes


def _teams(home: Path, cwd: str | None = None) -> Iterator[tuple[TeamRecord, Path]]:
    store = SessionStore(home)
    folders = (store.folder / one.id for one in store.newest_first() if cwd in (None, one.summary.cwd))
    for folder in itertools.islice((one for one in folders if (one / "helpers").is_dir()), _MAX_SEARCHED):
        if record := saved_team(folder):
            yield record, folder


def _of_recipe(recipe: Recipe) -> dict[str, object]:
    return {"type": "recipe", **msgspec.to_builtins(recipe)}


def _of_team(record: TeamRecord, folder: Path) -> dict[str, object]:
    tasks = [msgspec.structs.asdict(one) | {"state": record.state_of(one)} for one in record.tasks.values()]
    fields = {"id": record.began.id, "session_id": folder.name, "state": state_of(record, folder)}
    return {"type": "team_state", **fields, "members": list(record.members.values()), "tasks": tasks}
