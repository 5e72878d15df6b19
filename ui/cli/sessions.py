"""The subcommand `sessions`: list, export and rm."""

import os
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from ...protocol.text import age, counted, one_line, printable, valid_text

if TYPE_CHECKING:
    from ...supervisor.admin.sessions import StoredSession

app = typer.Typer(help="List the saved sessions, this folder's first; export or delete one.")


@app.callback(invoke_without_command=True)
def sessions(context: typer.Context) -> None:
    if context.invoked_subcommand is None:
        list_(context)


@app.command("list")
def list_(context: typer.Context) -> None:
    """List them. This is the default."""
    from ...supervisor.admin.sessions import list_sessions

    here = Path(os.fsdecode(context.obj.open_fields()["folder"]))
    saved = list_sessions(os.environ, here)
    if context.obj.has("--json"):
        sys.stdout.write("".join(map(_as_json, saved)))
    elif saved:
        now, cwd = time.time(), valid_text(str(here))
        sys.stdout.write("".join(_as_line(one, now, cwd) for one in saved))
    else:
        print("No session is saved yet.", file=sys.stderr)
    sys.stdout.flush()


@app.command()
def export(
    session: str, format_: Annotated[Literal["markdown", "atif"], typer.Option("--format")] = "markdown"
) -> None:
    """Print a conversation as Markdown, or as a trajectory for Harbor."""
    from ...supervisor.admin.sessions import export_session

    text, damaged_lines = export_session(os.environ, session, format_)
    sys.stdout.buffer.write((printable(text) if sys.stdout.isatty() else text).encode())
    sys.stdout.flush()
    if damaged_lines:
        print(f"bosun: skipped {counted(damaged_lines, 'damaged line')}.", file=sys.stderr)


@app.command()
def rm(sessions: list[str]) -> None:
    """Delete sessions. The files that they changed can still be undone."""
    from ...supervisor.admin.sessions import delete_sessions

    for deleted in delete_sessions(os.environ, sessions):
        print(f"Deleted {deleted}.", file=sys.stderr)


def _as_line(one: "StoredSession", now: float, cwd: str) -> str:
    place = f"  ({one.cwd})" if one.cwd != cwd else ""
    facts = f"{age(now - one.changed_at):<14}  {counted(one.messages, 'message'):<13}"
    return one_line(f"{one.id}  {facts}  {one.title}{place}") + "\n"


def _as_json(one: "StoredSession") -> str:
    from ..headless.json_lines import json_line

    facts = {"cwd": one.cwd, "name": one.name, "title": one.title, "messages": one.messages}
    return json_line({"type": "session", "session_id": one.id, **facts, "updated_at": one.changed_at})
