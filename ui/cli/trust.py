"""`bosun trust`."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ...protocol.text import printable
from .failure import CommandLineError

if TYPE_CHECKING:
    from ...protocol.events import Question
    from ...protocol.requests import Answer


def trust(
    context: typer.Context,
    only_print: Annotated[
        bool, typer.Option("--print", help="Show the flags that trust it for one run.")
    ] = False,
    revoke: Annotated[bool, typer.Option("--revoke", help="Take back an earlier yes.")] = False,
) -> int:
    """Review what this project's settings ask for, and trust them."""
    import trio

    from ...supervisor.settings import trust as trusting
    from ...supervisor.settings.layers import home_folder, merge, user_layers
    from ...supervisor.settings.project import read_project
    from ...supervisor.shell_analysis.executed_files import files_run_by
    from ..console.keyboard import Keyboard

    home, warnings = home_folder(os.environ), list[str]()
    folder = Path(os.fsdecode(context.obj.opening()["folder"]))
    project = read_project(folder, home, merge(user_layers(home, warnings)), warnings, files_run_by)
    for warning in warnings:
        print(f"! {printable(warning)}", file=sys.stderr)
    name = printable(trusting.folders_of(project))
    if revoke:
        verb = "is" if len(project.scopes) == 1 else "are"
        print(f"{name} {verb} {'no longer' if trusting.withdraw_trust(project, home) else 'not'} trusted.")
    elif only_print:
        print(
            f"{project.report() or f'Nothing in {name} needs trust.'}\n\n{trusting.flags_that_trust(project)}"
        )
    elif not project.needs_trust:
        print(f"Nothing in {name} needs trust.")
    elif not Keyboard.is_there():
        raise CommandLineError(
            "trust needs a terminal. In a script, use the flags that `bosun trust --print` gives."
        )
    elif trio.run(trusting.ask_for_trust, project, home, _ask):
        print("Trusted, until one of these files changes.")
    else:
        trusting.withdraw_trust(project, home)
        print("Not trusted.")
        return 1
    return 0


async def _ask(question: "Question") -> "Answer":
    from ...protocol.requests import Answer
    from ..console.keyboard import Keyboard
    from ..console.progress import Progress
    from ..console.questions import ask_by_line
    from ..console.writer import Outlet

    stderr = Outlet(2)
    return await ask_by_line(question, Keyboard(), Progress(stderr, stderr).print) or Answer(question.id)
