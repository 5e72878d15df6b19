"""List, export and delete saved sessions: `bosun sessions`, and the same for editors and Harbor."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Literal, NamedTuple

from ..journal.reader import JOURNAL_NAME, read_saved
from ..journal.store import SessionStore
from ..settings.layers import home_folder


class StoredSession(NamedTuple):
    id: str
    cwd: str
    name: str
    title: str
    messages: int
    changed_at: float


class Export(NamedTuple):
    text: str
    damaged_lines: int


def list_sessions(env: Mapping[str, str], here: Path | None = None) -> list[StoredSession]:
    """The newest first, with those of the directory `here` before all others."""
    store = SessionStore(home_folder(env))
    return [
        StoredSession(
            one.id, one.summary.cwd, one.summary.name, one.summary.title, one.summary.messages, one.changed_at
        )
        for one in (store.seen_from(here) if here else store.newest_first())
    ]


def export_session(env: Mapping[str, str], name: str, format_: Literal["markdown", "atif"]) -> Export:
    if format_ == "atif":  # It loads every tool, which Markdown has no need of.
        from .atif import as_atif as render
    else:
        from ..journal.export import as_markdown as render

    saved = read_saved(SessionStore(home_folder(env)).find(name))
    return Export(render(saved), len(saved.damaged_lines))


def latest_trajectory(home: Path) -> str | None:
    """The last session that was begun there, as ATIF."""
    from .atif import as_atif

    journals = sorted(home.glob(f"sessions/*/{JOURNAL_NAME}"))
    return as_atif(read_saved(journals[-1].parent)) if journals else None


def delete_sessions(env: Mapping[str, str], names: Iterable[str]) -> Iterator[str]:
    """Yields the id of each when it is gone. If a name is unknown, none is deleted."""
    store = SessionStore(home_folder(env))
    for folder in dict.fromkeys([store.find(name) for name in names]):
        store.remove(folder)
        yield folder.name
