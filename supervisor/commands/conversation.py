from typing import get_args

from ...protocol.conversation import Assistant
from ...protocol.events import Option
from ...protocol.interaction import Cleared, Copy, Info, Quit, Theme
from ..agent.state import Session
from ..errors import UsageError
from ..hooks.runner import require_accepted
from ..settings.files import save_setting
from .base import Reopen, change, one_of, pick


async def btw(session: Session, note: str) -> None:
    """Add a note to your next message."""
    if not note:
        raise UsageError("Give the note, as in: /btw the tests need a database.")
    session.inbox.add_note(f"The user adds: {note}", lasts=True)
    await session.emit(Info("Noted for the next request."))


async def ask(session: Session, question: str) -> None:
    """Ask a side question, which is not added to the conversation."""
    from ..agent.side_request import answer_aside

    if not question:
        raise UsageError("Give the question, as in: /ask why did that test fail?")
    await require_accepted(session, question)
    await answer_aside(session, question)


async def copy(session: Session, _: str) -> None:
    """Copy the last answer."""
    replies = (one.text for one in reversed(session.journal.since_clearing()) if isinstance(one, Assistant))
    if not (answer := next(filter(str.strip, replies), None)):
        raise UsageError("There is no answer to copy yet.")
    await session.emit(Copy(answer))


async def clear(session: Session, _: str) -> None:
    """Forget the conversation; keep the mode, folders and jobs."""
    if session.journal.saved.is_used:
        session.journal.append(Cleared())
    session.inbox.take_all()
    if session.team:
        session.team.asker.deny_all()
    session.window.used = 0
    session.window.forget_overflow()
    await session.emit(Cleared())


async def new(session: Session, _: str) -> Reopen:
    """End this session and start a new one."""
    await session.emit(Cleared())
    return Reopen()


_THEMES = (
    Option("auto", "auto", "follows the terminal's background"),
    Option("dark", "dark"),
    Option("light", "light"),
    Option("ansi", "ansi", "the terminal's own sixteen colours"),
)


async def theme(session: Session, name: str) -> None:
    """Choose the colours, and save the choice."""
    if chosen := name or await pick(session, "Theme", _THEMES, session.settings.theme):
        change(session, theme=one_of(chosen, get_args(Theme)))
        save_setting(session.home, "theme", chosen)
    await session.emit(Info(f"The theme is {session.settings.theme}."))


async def quit_(session: Session, _: str) -> None:
    """Leave. The session is saved."""
    await session.emit(Quit())
