"""`bosun team`. The listing is in `ui.teams`, which is slow to load."""

import functools
from typing import Annotated

import typer

from .tasks import headless

app = typer.Typer(help="List, describe and run teams.", no_args_is_help=True)

Name = Annotated[str, typer.Argument(show_default=False)]


@app.command("list")
def list_(context: typer.Context) -> int:
    """List the recipes, and this folder's unfinished teams."""
    from .. import teams
    from . import context as errand

    return errand.run(teams.list_all, context.obj.opening(), as_json=context.obj.has("--json"))


@app.command()
def describe(context: typer.Context, name: Name) -> int:
    """Show a recipe, or the roster and the board of a team."""
    from .. import teams
    from . import context as errand

    return errand.run(
        functools.partial(teams.describe, name), context.obj.opening(), as_json=context.obj.has("--json")
    )


@app.command()
def run(
    context: typer.Context,
    recipe: Name,
    task: Annotated[list[str] | None, typer.Argument(show_default=False)] = None,
) -> int:
    """Run a recipe until its team has finished, or nobody can go on. Piped input is added to the task."""
    return headless(context.obj, " ".join(["/team", recipe, *(task or ())]), f'team {recipe} "add a cache"')
