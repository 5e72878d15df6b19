"""Saved teams, for a process that does not own their session."""

import contextlib
from pathlib import Path

from ..errors import UserError
from ..journal.history import History
from ..journal.journal import SessionInUseError, lock_session
from ..journal.reader import read_saved
from ..journal.team_entries import TeamEntry, TeamRecord


def saved_team(folder: Path) -> TeamRecord | None:
    history = History()
    with contextlib.suppress(UserError, OSError):
        for entry in read_saved(folder).entries:
            if isinstance(entry, TeamEntry):
                history.account(entry)
    return history.team


def state_of(record: TeamRecord, folder: Path) -> str:
    """The session's lock is the team's lease."""
    if record.is_finished:
        return "finished"
    try:
        with lock_session(folder):
            return "interrupted"
    except SessionInUseError as error:
        return f"owned by another process (pid {error.pid}) — its state is read-only here"


def ownership_notice(folder: Path, pid: str) -> str:
    """A line with a leading break, or nothing."""
    if not (record := saved_team(folder)) or record.is_finished:
        return ""
    return (
        f'\nteam "{record.began.id}" is owned by another process (pid {pid}) — its state is read-only here: '
        f"`bosun team describe {record.began.id}` shows it. Stop it there, or go on with the work from there."
    )
