"""`bosun sessions`."""

import os
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from ...protocol.text import age, counted, one_line, printable, valid_text

if TYPE_CHECKING:
    from ...supervisor.journal.store import Listed, SessionStore

app = typer.Typer(help="List the saved sessions, this folder's first; export or delete one.")


@app.callback(invoke_without_command=True)
def sessions(context: typer.Context) -> None:
    if context.invoked_subcommand is None:
        list_(context)


@app.command("list")
def list_(context: typer.Context) -> None:
    """List them. This is the default."""
    here = Path(os.fsdecode(context.obj.opening()["folder"]))
    saved = _store().seen_from(here)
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
    if format_ == "atif":  # It loads every tool, which Markdown has no need of.
        from ...supervisor.admin.atif import as_atif as written
    else:
        from ...supervisor.journal.export import as_markdown as written
    from ...supervisor.journal.reader import read_saved

    saved = read_saved(_store().find(session))
    text = written(saved)
    sys.stdout.buffer.write((printable(text) if sys.stdout.isatty() else text).encode())
    sys.stdout.flush()
    if saved.damaged_lines:
        print(f"bosun: skipped {counted(len(saved.damaged_lines), 'damaged line')}.", file=sys.stderr)


@app.command()
def rm(sessions: list[str]) -> None:
    """Delete sessions. The files that they changed can still be undone."""
    store = _store()
    for folder in dict.fromkeys([store.find(name) for name in sessions]):
        store.remove(folder)
        print(f"Deleted {folder.name}.", file=sys.stderr)


def _as_line(one: "Listed", now: float, cwd: str) -> str:
    summary = one.summary
    place = f"  ({summary.cwd})" if summary.cwd != cwd else ""
    facts = f"{age(now - one.changed_at):<14}  {counted(summary.messages, 'message'):<13}"
    return one_line(f"{one.id}  {facts}  {summary.title}{place}") + "\n"


def _as_json(one: "Listed") -> str:
    from ..headless.json_lines import json_line

    summary = one.summary
    facts = {"cwd": summary.cwd, "name": summary.name, "title": summary.title, "messages": summary.messages}
    return json_line({"type": "session", "session_id": one.id, **facts, "updated_at": one.changed_at})


def _store() -> "SessionStore":
    from ...supervisor.journal.store import SessionStore
    from ...supervisor.settings.layers import home_folder

    return SessionStore(home_folder(os.environ))
