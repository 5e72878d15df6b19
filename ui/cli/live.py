"""The subcommands on live sessions: ps, dash, attach, send, wait and stop."""

import os
from typing import Annotated

import typer

from .errors import CommandLineError


def ps(context: typer.Context) -> int:
    """List the sessions that are running."""
    from ..live.listing import list_live

    return list_live(as_json=context.obj.has("--json"))


def dash(context: typer.Context) -> int:
    """Open the dashboard, to watch, answer, start, review and merge running sessions."""
    from .tasks import can_use_the_screen

    if not can_use_the_screen(context.obj):
        return ps(context)
    if context.obj.has("--worktree"):
        raise CommandLineError("--worktree does not go with dash, which gives each task a fresh one.")
    from ..dash.start import run_dash

    return run_dash(context.obj.open_fields())


def attach(context: typer.Context, session: Annotated[str, typer.Argument(metavar="[ID]")] = "") -> int:
    """Join a running session. Without an ID, this folder's latest."""
    from .attach import attach_by_name

    return attach_by_name(context.obj, session)


def send(session: Annotated[str, typer.Argument(metavar="ID")], text: list[str]) -> None:
    """Send a message to a running session."""
    from ..live.sending import send_message

    if not (message := " ".join(text).strip()):
        raise CommandLineError(f'there is no message. Give one, as in: bosun send {session} "add a test"')
    send_message(session, message, os.environ)


def wait(context: typer.Context, session: Annotated[str, typer.Argument(metavar="ID")]) -> int:
    """Wait for a session's turn to end, print its answer, and exit with its code."""
    from ..live.waiting import wait_for

    return wait_for(session, as_json=context.obj.has("--json"))


def stop(
    sessions: Annotated[list[str] | None, typer.Argument(metavar="[ID]...")] = None,
    all_: Annotated[bool, typer.Option("--all", help="Stop all sessions, even those in a terminal.")] = False,
) -> int:
    """Stop running sessions and all their processes. You can resume them later."""
    from ..live.stopping import stop_sessions

    if bool(sessions) == all_:
        raise CommandLineError("name the sessions to stop, or give --all. `bosun ps` lists them.")
    return stop_sessions(sessions)
