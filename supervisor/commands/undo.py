"""Their work is imported when it is used: every conversation loads this module."""

from typing import TYPE_CHECKING

from ..agent.state import Session
from ..journal.branches import prompts_in
from ..journal.entries import Noted

if TYPE_CHECKING:
    from ..checkpoints.restore import Undoer
    from ..checkpoints.undo import Tell


async def undo(session: Session, scope: str) -> None:
    """Put files back as they were before the last turn."""
    from ..checkpoints import undo as undoing
    from .git.discard import discard_changes

    if scope == "git":
        await discard_changes(session)
    else:
        await undoing.undo(undoer_of(session), scope, _teller(session))


async def redo(session: Session, _: str) -> None:
    """Take back the last undo."""
    from ..checkpoints import undo as undoing

    await undoing.redo(undoer_of(session), _teller(session))


async def checkpoints(session: Session, _: str) -> None:
    """List what can be undone."""
    from ..checkpoints import undo as undoing

    await undoing.list_checkpoints(undoer_of(session))


async def rewind(session: Session, _: str) -> None:
    """Go back to an earlier prompt: code, conversation or both (also: Esc Esc)."""
    from . import rewind as rewinding

    await rewinding.rewind(session, undoer_of(session))


async def diff(session: Session, what: str) -> None:
    """Show the uncommitted changes, or the last turn's."""
    from .git.diff import show_changes

    await show_changes(session, undoer_of(session), what)


def undoer_of(session: Session) -> "Undoer":
    from ..checkpoints.restore import Undoer

    return Undoer(
        session.checkpoints,
        session.settings,
        session.workspace,
        session.gate.credentials,
        session.emit,
        None if session.attendance == "nobody" else session.asker.ask,
        session.journal.header.id,
        frozenset(prompt.at for prompt in prompts_in(session.journal.entries)),
    )


def _teller(session: Session) -> "Tell":
    from ..admin.undo import tell_saved_session

    def tell(owner: str, text: str) -> None:
        if owner != session.journal.header.id:
            tell_saved_session(session.home, owner, text)
        if session.journal.history.messages and text not in session.journal.history.untold[-1:]:
            session.journal.append(Noted(text))

    return tell
