"""The subcommand `team`: list, describe and run."""

from typing import Annotated

import typer

from .tasks import headless

app = typer.Typer(help="List, describe and run teams.", no_args_is_help=True)

Name = Annotated[str, typer.Argument(show_default=False)]


@app.command("list")
def list_(context: typer.Context) -> int:
    """List the recipes, and this folder's unfinished teams."""
    from ...protocol.interaction import Table
    from ...supervisor.admin.teams import list_teams
    from .context import CliContext, run_async

    async def work(cli: CliContext) -> None:
        recipes, teams = await list_teams(cli.admin)
        if cli.as_json:
            for one in (*recipes, *teams):
                await cli.print_json(one.json)
            return
        await cli.show(Table("Recipes", tuple(one.text for one in recipes)))
        if teams:
            await cli.show(Table("Teams", tuple(one.text for one in teams)))

    return run_async(work, context.obj)


@app.command()
def describe(context: typer.Context, name: Name) -> int:
    """Show a recipe, or a team's members and task board."""
    from ...supervisor.admin.teams import describe_team
    from .context import CliContext, run_async

    async def work(cli: CliContext) -> None:
        found = await describe_team(cli.admin, name)
        await (cli.print_json(found.json) if cli.as_json else cli.admin.dialog.say("\n".join(found.text)))

    return run_async(work, context.obj)


@app.command()
def run(
    context: typer.Context,
    recipe: Name,
    task: Annotated[list[str] | None, typer.Argument(show_default=False)] = None,
) -> int:
    """Run a team from a recipe until it finishes or is stuck. Piped input is added to the task."""
    return headless(context.obj, " ".join(["/team", recipe, *(task or ())]), f'team {recipe} "add a cache"')
