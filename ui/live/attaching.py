"""Which session `bosun attach` means."""

import os
from pathlib import Path

from ...protocol.text import valid_text
from ...supervisor.admin.live import LiveSessions
from ...supervisor.errors import UsageError
from ..background import attach_to
from ..transport.attachment import Attachment, SessionGoneError
from .listing import statuses_of


def find_to_attach(name: str, folder: bytes) -> tuple[str, Attachment | None]:
    """Its id, and no connection if it is only saved."""
    sessions = LiveSessions(os.environ)
    session_id = sessions.id_of(name) if name else _latest_in(Path(os.fsdecode(folder)), sessions)
    try:
        return session_id, attach_to(session_id, "events", os.environ)[0]
    except SessionGoneError:
        return session_id, None


def _latest_in(folder: Path, sessions: LiveSessions) -> str:
    """A worktree's session counts as one of its project's."""
    statuses, faults = statuses_of(sessions.addresses())
    ours = [one for one in statuses if valid_text(str(folder)) in (one.cwd, one.project)]
    if ours:
        return max(ours, key=lambda one: (one.started_at, one.session_id)).session_id
    if dormant := sessions.latest_dormant(folder):
        return dormant
    advice = "No session is running in this folder. `bosun ps` lists all, and `bosun continue` reopens one."
    raise UsageError("\n".join([advice, *faults]))
