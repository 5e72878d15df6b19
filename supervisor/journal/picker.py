"""The picker of saved sessions."""

import time
from pathlib import Path

from ...protocol.events import Option, Question
from ...protocol.text import age, counted, valid_text
from ..errors import UsageError
from ..frontend import Ask
from .store import ListedSession, SessionStore


async def pick_session(store: SessionStore, root: Path, ask: Ask | None, but: str = "") -> Path | None:
    if ask is None:
        raise UsageError("Name the session, as in: bosun resume <id>. `bosun sessions` lists them.")
    options = tuple(_option(one, root) for one in store.seen_from(root) if one.id != but)
    if not options:
        raise UsageError("There is no saved session to go back to.")
    key = (await ask(Question("pick", "Saved sessions", options))).key
    return store.find(key) if key else None


def _option(one: ListedSession, root: Path) -> Option:
    summary = one.summary
    facts = [age(time.time() - one.changed_at), counted(summary.messages, "message")]
    if summary.cwd != valid_text(str(root)):
        facts.append(summary.cwd)
    return Option(one.id, summary.title or one.id, " · ".join([*facts, one.id]))
