"""Running a call that the gate has passed: within a checkpoint, if it may write."""

import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import trio

from ...protocol.checkpoints import Origin
from ...protocol.text import headline
from ..errors import UserError
from ..gate.effects import Effects
from ..undo.checkpoints import Recording
from .base import Call, Tool


@asynccontextmanager
async def checkpointed(tool: Tool, call: Call, effects: Effects) -> AsyncIterator[None]:
    if not call.session.workspace.root.is_dir():  # A write would make an empty one in its place.
        raise UserError(
            f"The folder {call.session.workspace.root} is gone. Put it back, or take the session to its new "
            f"place with: bosun resume {call.session.main.journal.header.id}"
        )
    async with _recording(tool, call, effects) as recording:
        call.began, call.has_begun = trio.current_time(), True
        yield
        recording.left_running = call.job is not None


@asynccontextmanager
async def _recording(tool: Tool, call: Call, effects: Effects) -> AsyncIterator[Recording]:
    if call.only_reads or effects.configures:
        yield Recording()
        return
    session, tally, site = call.session, call.tally, call.session.outside
    paths = [path for path in effects.changed_paths if site.workspace.holds(path)]
    if site is not session and not (paths if effects.changed_paths else session.workspace.added):
        tally.unchecked.append(Recording())  # All of it is in a worktree, whose branch is its record.
        yield Recording()
        return
    subject = session.redactor.text(effects.command or f"{tool.own_name()} {tool.subject()}")
    origin = Origin(
        "edit" if effects.changed_paths else "command",
        headline(subject, 60),
        session.main.journal.header.id,
        time.time(),
        tally.turn,
        tally.task,
    )
    async with session.checkpoints.recording(site, origin, paths) as recording:
        if not call.is_unasked:
            tally.unchecked.append(recording if site is session else Recording())
        yield recording
