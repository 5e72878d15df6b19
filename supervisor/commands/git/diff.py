"""`/diff`: git's view of what has changed, or the checkpoints'."""

import os
from collections.abc import Awaitable, Callable, Sequence

from ....protocol.checkpoints import Checkpoint
from ....protocol.events import Diff, Option
from ....protocol.interaction import Info, Table
from ....protocol.text import counted, one_line, valid_text
from ...agent.state import Agent
from ...checkpoints.coverage import shown
from ...checkpoints.restore import Undoer
from ...checkpoints.undo import in_effect, last_turn, of_calls, of_session
from ...errors import UsageError, did_you_mean
from ...git.changes import in_repository, uncommitted
from ...git.client import find_repository

_MAX_ROWS = 100
_MAX_AT_ONCE = 20


async def show_changes(agent: Agent, undoer: Undoer, what: str) -> None:
    if what != "turn" and find_repository(agent.workspace.root):
        changes = await uncommitted(in_repository(agent.executor.git))
        files = {one_line(valid_text(file.path)): file for file in changes.files}
        diffs = [Diff("", name, file.added, file.removed, "") for name, file in files.items()]
        new = {name for name, file in files.items() if file.is_untracked}
        await _browse(agent, "Uncommitted", diffs, new, what, lambda diff: changes.hunks(files[diff.path]))
        return
    everything = (await undoer.checkpoints.browse(undoer)).checkpoints
    ours = of_session(everything, undoer.session_id, undoer.turns)
    if what == "turn":
        turn = last_turn(of_calls(in_effect(ours if undoer.turns else everything)))
        await _show_checkpoints(
            agent, undoer, turn, f"Changed by “{turn[0].origin.task}”" if turn else "", what
        )
    else:
        await _show_checkpoints(agent, undoer, ours, "Changed in this session", what)


async def _show_checkpoints(
    agent: Agent, undoer: Undoer, checkpoints: Sequence[Checkpoint], title: str, what: str
) -> None:
    changed = (
        await undoer.checkpoints.compare(undoer, [one.id for one in checkpoints]) if checkpoints else None
    )
    names = {diff: shown(diff.path, agent.workspace) for diff in (changed.diffs if changed else ())}
    diffs = [Diff("", name, diff.added, diff.removed, diff.hunks) for diff, name in names.items()]
    new = {name for diff, name in names.items() if diff.digest_before is None}

    async def hunks_of(diff: Diff) -> str:
        return diff.hunks

    await _browse(agent, title, diffs, new, what, hunks_of)
    if changed and changed.summary:
        await agent.frontend.emit(Info(changed.summary))


async def _browse(
    agent: Agent,
    title: str,
    diffs: Sequence[Diff],
    new: set[str],
    what: str,
    hunks_of: Callable[[Diff], Awaitable[str]],
) -> None:
    frontend = agent.frontend
    by_name = {diff.path: diff for diff in diffs}
    if what not in ("", "turn"):
        root = agent.workspace.root
        place = os.path.normpath(root / os.path.expanduser(what.removeprefix("@")))
        if not (chosen := [diff for diff in diffs if (root / diff.path).is_relative_to(place)][:_MAX_ROWS]):
            raise UsageError(f"{what} has not changed.{did_you_mean(what, ['turn', *by_name])}")
    elif not diffs:
        await frontend.emit(Info("Nothing has changed."))
        return
    else:
        rows = [
            (diff.path, f"+{diff.added:,} -{diff.removed:,}", "new" if diff.path in new else "")
            for diff in diffs
        ]
        added, removed = sum(diff.added for diff in diffs), sum(diff.removed for diff in diffs)
        summary = f"{title}: {counted(len(diffs), 'file')}, +{added:,} -{removed:,}"
        more = [(f"… and {len(rows) - _MAX_ROWS:,} more", "", "")] if len(rows) > _MAX_ROWS else []
        await frontend.emit(Table(summary, (*rows[:_MAX_ROWS], *more)))
        if len(diffs) == 1 or (what == "turn" and len(diffs) <= _MAX_AT_ONCE):
            chosen = diffs
        else:
            key = await frontend.pick(
                "Show the diff of", (Option(name, name, size) for name, size, _ in rows)
            )
            chosen = [by_name[key]] if key else []
    for diff in chosen:
        await frontend.emit(Diff("", diff.path, diff.added, diff.removed, await hunks_of(diff)))
