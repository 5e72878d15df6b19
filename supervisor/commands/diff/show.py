"""`/diff`, and the requests of a front end that shows its answer. Each reads the changes afresh."""

import os
from pathlib import Path

from msgspec.structs import replace

from ....protocol.diffs import Changeset, DiffRequest, DiffUpdated, ReloadDiff, RevertHunk
from ....protocol.interaction import Info
from ....protocol.text import valid_text
from ...agent.state import Agent
from ...checkpoints.undo import note_on
from ...errors import UserError, describe
from ..undo import teller_of, undoer_of
from ..workflows import require_none_running
from .changeset import changeset_of, version_of
from .revert import revert_hunk, undo_revert
from .sources import Source, read_source


async def show_diff(agent: Agent, subject: str) -> None:
    source = await _read(agent, subject)
    await agent.frontend.emit(
        _changeset(agent, subject, source) if source.patches else Info(valid_text(source.if_empty))
    )


async def update_diff(agent: Agent, request: DiffRequest, *, is_busy: bool) -> None:
    """Whatever goes wrong, the session goes on."""
    remark, has_failed, changeset = "", False, None
    try:
        if not isinstance(request, ReloadDiff):
            remark = await _change(agent, request, is_busy=is_busy)
    except Exception as error:
        remark, has_failed = describe(error), True
    try:
        changeset = _changeset(agent, request.subject, await _read(agent, request.subject))
    except Exception as error:
        remark, has_failed = remark or describe(error), has_failed or not remark
    await agent.frontend.emit(DiffUpdated(changeset, valid_text(remark), has_failed))


async def _change(agent: Agent, request: DiffRequest, *, is_busy: bool) -> str:
    if is_busy:
        raise UserError("That has to wait until the agent has finished.")
    require_none_running(agent, "diff")
    tell, session_id = teller_of(agent), agent.journal.header.id
    if not isinstance(request, RevertHunk):
        await undo_revert(replace(undoer_of(agent), ask=None), tell)
        return "The hunk is back."
    source = await _read(agent, request.subject)
    if not _can_revert(agent, source):
        raise UserError("These changes are not in this session's folder.")
    if not (patch := next((one for one in source.patches if version_of(one) == request.version), None)):
        raise UserError("The file has changed, so nothing was reverted. This is how it is now.")
    caveat = await revert_hunk(agent.executor, session_id, patch, request.hunk)
    name = agent.workspace.show(Path(os.fsdecode(patch.path)))
    tell([session_id], [Info(f"Reverted a hunk of {name}."), note_on([name], "reverted a change in")])
    await agent.frontend.emit(Info(f"Reverted a hunk of {name}. /undo brings it back. {caveat}".strip()))
    return f"Reverted. {caveat}".strip()


async def _read(agent: Agent, subject: str) -> Source:
    return await read_source(subject, agent.executor.git, agent.config.home, undoer_of(agent))


def _changeset(agent: Agent, subject: str, source: Source) -> Changeset:
    return changeset_of(subject, source, can_revert=_can_revert(agent, source))


def _can_revert(agent: Agent, source: Source) -> bool:
    """Another worktree has checkpoints of its own."""
    return source.is_on_disk and source.root == agent.workspace.root
