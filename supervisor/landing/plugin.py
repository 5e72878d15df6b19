"""The plugin that keeps the record of a session's worktree up to date."""

import contextlib

from ..agent.state import Agent, Plugin
from ..conversation.turn import Turn
from ..git.client import find_repository
from ..journal.branches import prompts_in
from ..worktrees.location import worktree_around


class LandingPlugin(Plugin):
    async def after_turn(self, agent: Agent, turn: Turn) -> None:
        root = agent.workspace.root
        if not ((worktree := worktree_around(root)) and (repository := find_repository(root))):
            return
        from ..worktrees.records import Records, check_result

        await agent.executor.checkpoints.settle()
        records, name = Records(agent.config.home, repository), worktree.copy.name
        record = records.get(name)
        is_unchanged = all(recording.changes == 0 for recording in turn.unchecked)
        check = check_result(turn.verdicts) or (record.check if is_unchanged else None)
        task = record.task or next((one.text for one in prompts_in(agent.journal.entries)), "")
        with contextlib.suppress(OSError):  # The turn that next needs the disk reports that it is full.
            records.change(name, task=task, check=check)
