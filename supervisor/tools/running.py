"""Running a call that the gate has passed: within a checkpoint, if it may write."""

import time

import trio

from ...protocol.checkpoints import Origin
from ...protocol.text import headline
from ..gate.effects import Effects
from ..undo.checkpoints import Recording
from .base import Call, Result, Tool


async def _run(tool: Tool, call: Call) -> Result:
    call.began, call.has_begun = trio.current_time(), True
    return await tool.run(call)


async def run_call(tool: Tool, call: Call, effects: Effects) -> Result:
    if call.only_reads:
        return await _run(tool, call)
    session, tally, site = call.session, call.tally, call.session.outside
    paths = [path for path in effects.changed_paths if site.workspace.holds(path)]
    if site is not session and not (paths if effects.changed_paths else session.workspace.added):
        tally.unchecked.append(Recording())  # All of it is in a worktree, whose branch is its record.
        return await _run(tool, call)
    subject = session.redactor.text(effects.command or f"{tool.tool_name()} {tool.subject()}")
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
        result = await _run(tool, call)
        recording.left_running = call.job is not None
    return result
