"""The subcommand `sessions`: list, export and rm."""

import os
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from ...protocol.text import age, counted, printable, short_id, valid_text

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
    from ..console.columns import aligned, terminal_width

    here = Path(os.fsdecode(context.obj.open_fields()["folder"]))
    saved = list_sessions(os.environ, here)
    if context.obj.has("--json"):
        sys.stdout.write("".join(map(_as_json, saved)))
    elif saved:
        now, cwd, width = time.time(), valid_text(str(here)), terminal_width()
        rows = (_as_row(one, now, cwd, is_brief=width is not None) for one in saved)
        sys.stdout.write("".join(f"{line}\n" for line in aligned(rows, width)))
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


def _as_row(one: "StoredSession", now: float, cwd: str, *, is_brief: bool) -> tuple[str, ...]:
    """A brief one has the short id, and only the name of another folder."""
    return (
        short_id(one.id) if is_brief else one.id,
        age(now - one.changed_at),
        counted(one.messages, "message"),
        one.title,
        f"({os.path.basename(one.cwd) if is_brief else one.cwd})" * (one.cwd != cwd),
    )


def _as_json(one: "StoredSession") -> str:
    from ..headless.json_lines import json_line

    facts = {"cwd": one.cwd, "name": one.name, "title": one.title, "messages": one.messages}
    return json_line({"type": "session", "session_id": one.id, **facts, "updated_at": one.changed_at})
