"""`!command`: the user's own, so it passes no gate, and is sandboxed only under `require`."""

import os

import trio

from ...protocol.events import CallFinished, CallStarted
from ..agent.state import Session
from ..errors import ToolError, UsageError, UserError
from ..journal.entries import UserRan
from ..processes.profile import Access
from ..workspace.paths import Paths
from .base import Result, ToolContext
from .builtin.shell import run_shell, startable

NAME = "shell"
_LAST_WORDS_S = 1.0


async def run_own_command(
    session: Session, command: str, *, writes_git: bool = False, shown: str = ""
) -> bool:
    """True if it succeeds."""
    if not command:
        raise UsageError("Put a command after the !, as in !git status.")
    access = Access(writes=True, writes_git=writes_git) if session.settings.sandbox == "require" else None
    return not (await run_ungated(session, command, access, shown=shown)).failed


async def run_ungated(
    session: Session, command: str, access: Access | None, *, shown: str = "", timeout_s: float | None = None
) -> Result:
    """Without an access, it is not sandboxed."""
    call = ToolContext(f"own_{os.urandom(6).hex()}", session, Paths(session.workspace))
    if access:
        call.profile = await session.sandbox.profile(access, session.settings, session.workspace)
        if call.profile is None and session.settings.sandbox == "require":
            raise UserError("The setting sandbox is require, and no sandbox works on this machine.")
    started = CallStarted(call.id, NAME, {}, shown or command, "inside" if call.profile else None)
    await session.emit(started)
    result = None
    try:
        result = await run_shell(call, startable(command), timeout_s, limit="check_timeout_secs")
    except ToolError as error:
        result = Result(str(error), failed=True)
    finally:
        result = result or Result(
            f"{call.output.text() if call.output else ''}\n[Interrupted]".lstrip(), failed=True
        )
        seconds = trio.current_time() - call.began
        finished = CallFinished(call.id, NAME, result.text, result.failed, seconds, call.job)
        session.inbox.add_note(f"The user ran `{shown or command}`, which gave:\n{result.text}")
        with trio.move_on_after(_LAST_WORDS_S, shield=True):
            await session.emit(finished)
        session.journal.append(UserRan(started, finished))
    return result
