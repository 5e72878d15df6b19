"""Which saved session is to be opened."""

import time
from pathlib import Path

from ...protocol.events import Option, Question
from ...protocol.requests import Open
from ...protocol.text import age, counted, valid_text
from ..asking import Ask
from ..errors import UsageError
from .store import Listed, SessionStore


async def saved_folder(store: SessionStore, root: Path, request: Open, ask: Ask | None) -> Path | None:
    """None for a new session."""
    if request.resume_id:
        return store.find(request.resume_id)
    if request.picks_session:
        return await pick_session(store, root, ask)
    if not request.resume_latest:
        return None
    if folder := store.latest_in(root):
        return folder
    raise UsageError(f'No session was started in {root}. Start one with `bosun run "<task>"`.')


async def pick_session(store: SessionStore, root: Path, ask: Ask | None, but: str = "") -> Path | None:
    if ask is None:
        raise UsageError("Name the session, as in: bosun resume <id>. `bosun sessions` lists them.")
    options = tuple(_option(one, root) for one in store.seen_from(root) if one.id != but)
    if not options:
        raise UsageError("There is no saved session to go back to.")
    key = (await ask(Question("pick", "Saved sessions", options))).key
    return store.find(key) if key else None


def _option(one: Listed, root: Path) -> Option:
    summary = one.summary
    facts = [age(time.time() - one.changed_at), counted(summary.messages, "message")]
    if summary.cwd != valid_text(str(root)):
        facts.append(summary.cwd)
    return Option(one.id, summary.title or one.id, " · ".join([*facts, one.id]))
