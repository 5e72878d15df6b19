"""The plugin for a session's worktree. It keeps its record up to date, and removes it after a landing."""

import contextlib
from collections.abc import Awaitable, Callable
from pathlib import Path

import msgspec
import trio

from ....protocol.interaction import Info, Quit
from ....protocol.text import valid_text
from ...agent.state import Agent, Plugin
from ...conversation.turn import Turn
from ...errors import UserError, describe
from ...frontend import Emit
from ...git.client import find_repository
from ...journal.branches import prompts_in
from ...worktrees.location import worktree_around

_LAST_WORDS_S = 2


class Removal(msgspec.Struct, frozen=True):
    folder: Path
    remove: Callable[[], Awaitable[str]]  # Gives what was done.
    words: str  # What was done before.
    quits: bool


class Departure(msgspec.Struct):
    removal: Removal | None = None


class LandingPlugin(Plugin):
    def __init__(self) -> None:
        self.state = self._departure = Departure()

    async def after_close(self, emit: Emit) -> None:
        if not (removal := self._departure.removal):
            return
        from ...git.interruption import uninterrupted
        from ...worktrees.named import holding

        outcome = ""
        async with uninterrupted():
            try:
                with holding(removal.folder, alone=True):
                    outcome = await removal.remove()
            except (UserError, OSError) as error:
                outcome = f"Its worktree stays. {describe(error)}"
        words = valid_text(f"{removal.words}\n{outcome}".strip())
        with trio.move_on_after(_LAST_WORDS_S, shield=True), contextlib.suppress(trio.BrokenResourceError):
            await emit(Quit(words) if removal.quits else Info(words))

    async def after_turn(self, agent: Agent, turn: Turn) -> None:
        root = agent.workspace.root
        if not ((worktree := worktree_around(root)) and (repository := find_repository(root))):
            return
        from ...worktrees.records import Records, check_result

        await agent.executor.checkpoints.settle()
        records, name = Records(agent.config.home, repository), worktree.copy.name
        record = records.get(name)
        is_unchanged = all(recording.changes == 0 for recording in turn.unchecked)
        check = check_result(turn.verdicts) or (record.check if is_unchanged else None)
        task = record.task or next((one.text for one in prompts_in(agent.journal.entries)), "")
        with contextlib.suppress(OSError):  # The turn that next needs the disk reports that it is full.
            records.change(name, task=task, check=check)
