from typing import get_args

from ...protocol.events import Error, Option
from ...protocol.interaction import Info, Mode
from ..agent.state import Session
from ..agent.status import publish_status
from ..errors import UsageError, UserError
from ..journal.entries import ModeChosen
from ..permissions.modes import BEARINGS
from .base import Task, one_of, pick

MODES: tuple[Mode, ...] = get_args(Mode)


async def mode(session: Session, name: str) -> None:
    """Show or change the mode (also: Shift+Tab)."""
    options = (Option(one, one, BEARINGS[one].meaning) for one in MODES)
    current = session.journal.history.mode
    chosen = one_of(name.lower() or await pick(session, "Mode", options, current) or current, MODES)
    await _enter(session, chosen, "")


async def plan(session: Session, task: str) -> Task | None:
    """Plan first, and build once you approve."""
    return await _enter(session, "plan", task)


async def build(session: Session, task: str) -> Task | None:
    """Edit files and run commands."""
    return await _enter(session, "build", task)


async def brainstorm(session: Session, task: str) -> Task | None:
    """Read and talk, and change nothing."""
    return await _enter(session, "brainstorm", task)


async def next_mode(session: Session, to: Mode | None) -> None:
    try:
        _switch(session, to or MODES[(MODES.index(session.journal.history.mode) + 1) % len(MODES)])
    except UserError as error:
        await session.emit(Error(str(error)))
    await publish_status(session)


async def _enter(session: Session, chosen: Mode, task: str) -> Task | None:
    _switch(session, chosen)
    await session.emit(Info(f"The mode is {chosen}: {BEARINGS[chosen].meaning}."))
    return Task(task) if task else None


def _switch(session: Session, chosen: Mode) -> None:
    if session.errand:
        raise UsageError(f"The mode can change once /{session.errand} has ended. Esc stops it.")
    if chosen != session.journal.history.mode:
        session.journal.append(ModeChosen(chosen))
        session.workers.is_short = True
