"""Their work is imported when it is used: every conversation loads this module."""

from typing import TYPE_CHECKING

from ..session import Session
from ..sessions.entries import Noted
from ..sessions.lines import prompts_in

if TYPE_CHECKING:
    from ..undo.reversal import Undoer
    from ..undo.undoing import Tell


async def undo(session: Session, scope: str) -> None:
    """Put files back as they were before the last turn."""
    from ..undo import undoing
    from ..vcs.discarding import discard_changes

    if scope == "git":
        await discard_changes(session)
    else:
        await undoing.undo(undoer_of(session), scope, _teller(session))


async def redo(session: Session, _: str) -> None:
    """Take back the last undo."""
    from ..undo import undoing

    await undoing.redo(undoer_of(session), _teller(session))


async def checkpoints(session: Session, _: str) -> None:
    """List what can be undone."""
    from ..undo import undoing

    await undoing.list_checkpoints(undoer_of(session))


async def rewind(session: Session, _: str) -> None:
    """Go back to an earlier prompt: code, conversation or both (also: Esc Esc)."""
    from ..undo import rewinding

    await rewinding.rewind(session, undoer_of(session))


async def diff(session: Session, what: str) -> None:
    """Show the uncommitted changes, or the last turn's."""
    from ..vcs.showing import show_changes

    await show_changes(session, undoer_of(session), what)


def undoer_of(session: Session) -> "Undoer":
    from ..undo.reversal import Undoer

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
    from ..undo.alone import tell_saved_session

    def tell(owner: str, text: str) -> None:
        if owner != session.journal.header.id:
            tell_saved_session(session.home, owner, text)
        if session.journal.history.messages and text not in session.journal.history.untold[-1:]:
            session.journal.append(Noted(text))

    return tell
