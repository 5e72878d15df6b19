"""`/undo git`: tracked files go back to what git has. It is a checkpoint itself, so `/redo` takes it back."""

import os
import shlex
import time

from ....protocol.checkpoints import Origin
from ....protocol.events import Option
from ....protocol.interaction import Info
from ....protocol.text import counted
from ...agent.state import Agent
from ...checkpoints.coverage import described
from ...errors import UsageError, UserError
from ...git.changes import between, in_repository, named
from ...tools.user_command import run_user_command


async def discard_changes(agent: Agent) -> None:
    frontend = agent.frontend
    files = (await between(in_repository(agent.executor.git))).files
    if not files:
        raise UserError("No tracked file has unstaged changes.")
    if frontend.attendance == "nobody":
        raise UsageError("This discards your own changes too, so it needs a terminal to confirm.")
    paths = [agent.workspace.root / path for file in files for path in file.paths]
    title = f"Discard all unstaged changes to {counted(len(files), 'tracked file')}, yours too?"
    options = Option("y", "discard them"), Option("n", "no")
    body = f"{named(files, 40)}."
    if await frontend.choose(title, *options, default="n", body=body) != "y":
        await frontend.emit(Info("Nothing was changed."))
        return
    origin = Origin("undo", "the unstaged changes", agent.journal.header.id, now := time.time(), now)
    (listing := agent.journal.spool / "discarded-paths").parent.mkdir(exist_ok=True)
    listing.write_bytes(b"\0".join(b":(literal)" + os.fsencode(path) for path in paths))
    command = f"git restore --pathspec-file-nul --pathspec-from-file={shlex.quote(str(listing))}"
    async with agent.executor.checkpoints.recording(agent.executor, origin, paths) as recording:
        if recording.unsaved:
            unsaved = described(recording.unsaved, agent.workspace)
            raise UserError(f"Nothing was discarded, since no copy can be saved of {unsaved}.")
        if not await run_user_command(agent.tool_context(), command, shown="git restore ."):
            raise UserError("git could not discard the changes.")
    await frontend.emit(Info("Discarded. /redo brings the changes back."))
