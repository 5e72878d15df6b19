"""`/undo git`: tracked files go back to what git has. It is a checkpoint itself, so `/redo` takes it back."""

import os
import shlex
import time

from ....protocol.checkpoints import Origin
from ....protocol.events import Option
from ....protocol.interaction import Info
from ....protocol.text import counted
from ...agent.state import Session
from ...checkpoints.coverage import warning_for
from ...errors import UsageError, UserError
from ...git.changes import between, git_of, named
from ...tools.user_command import run_own_command
from ..base import choose


async def discard_changes(session: Session) -> None:
    files = (await between(git_of(session))).files
    if not files:
        raise UserError("No tracked file has unstaged changes.")
    if session.attendance == "nobody":
        raise UsageError("This discards your own changes too, so it needs a terminal to confirm.")
    paths = [session.workspace.root / path for file in files for path in file.paths]
    title = f"Discard all unstaged changes to {counted(len(files), 'tracked file')}, yours too?"
    options = Option("y", "discard them"), Option("n", "no")
    body = f"{named(files, 40)}.{warning_for(paths, session.workspace)}"
    if await choose(session, title, *options, default="n", body=body) != "y":
        await session.emit(Info("Nothing was changed."))
        return
    origin = Origin("undo", "the unstaged changes", session.journal.header.id, now := time.time(), now)
    (listing := session.journal.spool / "discarded-paths").parent.mkdir(exist_ok=True)
    listing.write_bytes(b"\0".join(b":(literal)" + os.fsencode(path) for path in paths))
    command = f"git restore --pathspec-file-nul --pathspec-from-file={shlex.quote(str(listing))}"
    async with session.checkpoints.recording(session, origin, paths):
        if not await run_own_command(session, command, writes_git=True, shown="git restore ."):
            raise UserError("git could not discard the changes.")
    await session.emit(Info("Discarded. /redo brings the changes back."))
