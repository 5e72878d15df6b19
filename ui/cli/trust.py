"""The subcommand `trust`, which reviews a project's settings."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ...protocol.text import printable
from .errors import CommandLineError
from .tasks import can_ask

if TYPE_CHECKING:
    from ...protocol.events import Question
    from ...protocol.requests import Answer


def trust(
    context: typer.Context,
    only_print: Annotated[
        bool, typer.Option("--print", help="Show the flags that trust it for one run.")
    ] = False,
    revoke: Annotated[bool, typer.Option("--revoke", help="Stop trusting this project.")] = False,
) -> int:
    """Review what this project's settings ask for, and trust them."""
    import trio

    from ...supervisor.admin.trust import ProjectTrust

    project = ProjectTrust(Path(os.fsdecode(context.obj.open_fields()["folder"])), os.environ)
    for warning in project.warnings:
        print(f"! {printable(warning)}", file=sys.stderr)
    name = printable(project.name)
    if revoke:
        verb = "is" if project.is_one_directory else "are"
        print(f"{name} {verb} {'no longer' if project.revoke() else 'not'} trusted.")
    elif only_print:
        print(f"{project.report() or f'Nothing in {name} needs trust.'}\n\n{project.flags()}")
    elif not project.is_needed:
        print(f"Nothing in {name} needs trust.")
    elif not can_ask():
        raise CommandLineError(
            "trust needs a terminal. In a script, use the flags that `bosun trust --print` gives."
        )
    elif trio.run(project.confirm, _ask):
        print("Trusted, until one of these files changes.")
    else:
        print("Not trusted.")
        return 1
    return 0


async def _ask(question: "Question") -> "Answer":
    from ...protocol.requests import Answer
    from ..console.keyboard import Keyboard
    from ..console.progress import Progress
    from ..console.questions import ask_by_line
    from ..console.writer import Writer

    stderr = Writer(2)
    return await ask_by_line(question, Keyboard(), Progress(stderr, stderr).print) or Answer(question.id)
