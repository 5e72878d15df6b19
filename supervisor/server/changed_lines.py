"""Counting a session's changed lines, which are those that `/diff` shows."""

import trio

from ..agent.state import Agent
from ..errors import UserError
from ..git.changes import uncommitted
from ..git.client import find_repository
from ..git.plumbing import plumbing_for
from ..worktrees.location import worktree_around
from ..worktrees.records import describe
from ..worktrees.snapshots import is_cache
from .control import SessionControl

_GAP_S = 1.0
_GAP_RATIO = 5  # In a large repository, counting gets no more than a sixth of the time.


async def keep_counting(control: SessionControl) -> None:
    """For as long as a front end shows them, and only after something that may have changed a file."""
    hub, counted = control.hub, None
    while True:
        if not control.agent or counted == (hub.progress, hub.progress.actions):
            await hub.changed()
            continue
        counted, began = (hub.progress, hub.progress.actions), trio.current_time()
        await count_lines(control)
        await trio.sleep(max(_GAP_S, _GAP_RATIO * (trio.current_time() - began)))


async def count_lines(control: SessionControl) -> None:
    progress = control.hub.progress
    try:
        progress.changed_lines = control.agent and await _changed_lines(control.agent)
    except (UserError, OSError):  # As when its worktree has just been removed.
        progress.changed_lines = None
    control.hub.note_change()


async def _changed_lines(agent: Agent) -> tuple[int, int] | None:
    git, base = agent.executor.git, None
    if not find_repository(git.folder):
        return None
    if worktree := worktree_around(git.folder):
        plumbing = await plumbing_for(git, is_asked_for=True)
        base = (await describe(worktree.copy.name, plumbing, agent.config.home)).base
    changes = await uncommitted(git, base and f"refs/heads/{base}")
    files = [one for one in changes.files if not (one.is_untracked and is_cache(one.path))]
    return sum(one.added for one in files), sum(one.removed for one in files)
