"""Taking along what bosun keeps of a project, once its folder has been renamed or moved.

Each step can be repeated, and the new path is remembered last, so the next start finishes after a kill.
"""

import contextlib
import os
from pathlib import Path

from ...protocol.checkpoints import MOVED_FROM
from ...protocol.text import valid_text
from ..errors import UserError
from ..git.client import Git
from ..journal.entries import Moved, Noted
from ..journal.journal import open_journal
from ..journal.reader import JOURNAL_NAME
from ..journal.store import SessionStore
from ..secrets.redaction import Redactor
from ..settings.project import WORKTREES_FOLDER
from ..storage.folder_identity import project_name, remember
from ..storage.locks import exclusive

# Not the package caches, which hold their own absolute paths, nor trust, which is the user's to give.
_PLACES = {
    "checkpoints": "checkpoints/{}",
    "memory": "memory/{}.md",
    "prompt history": "history/{}.jsonl",
    "secrets": "secrets/project-{}",
}


async def follow_move(home: Path, old: Path, new: Path, git: Git) -> str:
    """Gives what the user should know."""
    if worktrees := [str(one.parent) for one in (new / WORKTREES_FOLDER).glob("*/.git")]:
        await git.read("worktree", "repair", *worktrees)  # Git links them by absolute paths.
    with exclusive(home, project_name(old)) as is_free:
        if not is_free:
            return valid_text(f"{new} was {old}. Its sessions follow once none is open there.")
        store, new_store = (home / "checkpoints" / project_name(folder) for folder in (old, new))
        if store.exists() and not new_store.exists():
            with (store / MOVED_FROM).open("ab") as file:
                file.write(bytes(old) + b"\0")  # The checkpoint worker corrects the paths in the records.
        left = [name for name, place in _PLACES.items() if not _rename_place(home, place, old, new)]
        _rename_place(home, "branches/{}", old / ".git", new / ".git")
        _move_sessions(SessionStore(home), valid_text(str(old)), valid_text(str(new)))
        remember(home, new)
    but = f", except its {', '.join(left)}: the new path already has its own" if left else ""
    return valid_text(f"{new} was {old}. Its sessions and other data have followed{but}.")


def _rename_place(home: Path, place: str, old: Path, new: Path) -> bool:
    """False if it stays behind."""
    source, target = (home / place.format(project_name(folder)) for folder in (old, new))
    if source.exists() and not target.exists():
        source.rename(target)
    return not source.exists()


def _move_sessions(store: SessionStore, old: str, new: str) -> None:
    for session in [one for one in store.newest_first() if one.summary.cwd == old]:
        folder = store.folder / session.id
        with contextlib.suppress(UserError), open_journal(folder, Redactor()) as journal:
            journal.append(Noted(f"The workspace has moved from {old} to {new}."))
            journal.append(Moved(new))
        os.utime(folder / JOURNAL_NAME, (session.changed_at, session.changed_at))  # It orders the list.
