"""The subcommands that give the agent a task."""

from typing import Annotated

import typer

from .options import Options
from .piped import task_with_piped_input

Words = Annotated[list[str] | None, typer.Argument(metavar="TASK", hidden=True)]


def run(context: typer.Context, words: Words = None) -> int:
    """Carry out a task and print the answer. Piped input is added to the task."""
    return _headless(context.obj, words, resume_latest=False)


def continue_(context: typer.Context, words: Words = None) -> int:
    """Go on with this folder's latest session (also: -c)."""
    return _headless(context.obj, words, resume_latest=True)


def demo(context: typer.Context) -> int:
    """Watch bosun fix a failing test. Needs no model and no key."""
    from ..demo.run import run_demo

    return run_demo(as_json=context.obj.as_json)


def _headless(options: Options, words: list[str] | None, *, resume_latest: bool) -> int:
    task = task_with_piped_input(" ".join(words or ()))
    from ..headless.run import run_headless

    return run_headless(options.opening(resume_latest=resume_latest), task, as_json=options.as_json)
