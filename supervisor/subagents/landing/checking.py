"""Making a merged worktree fit to land: its conflicts resolved, and the project's checks passing on it."""

import functools
import itertools
import os
from collections.abc import Iterable
from pathlib import Path

from ....protocol.text import valid_text
from ...agent.state import Agent
from ...checks.detect import checks_of, in_folder
from ...conversation.turn import Turn
from ...permissions.roles import ENGINEER
from ...tools.user_command import run_worktree_setup
from ...workspace.paths import Mirror
from ...worktrees.location import worktree_around
from ...worktrees.named import NamedWorktree
from ...worktrees.records import check_result
from ..merge_helper import MergeHelper
from ..registry import SubagentSpec
from .installing import install_merged_dependencies
from .work import Work

_BRIEFING = (
    "You help to land a branch: you work in its git worktree, where its base branch has been merged in. What "
    "you change is committed for you. Keep both sides' work, and change no more than is asked."
)
_MAX_TASKS, _MAX_SUBJECTS = 10, 30


def checks_for(agent: Agent, mirror: Mirror, base_top: Path | None, changed: Iterable[str]) -> str:
    """Those of the session's folder, or else of the top, and for other changes those of their own project."""

    @functools.cache
    def found_in(folder: Path) -> list[str]:
        """The base's come first, so that no branch lands by removing one."""
        for top in filter(None, [base_top, mirror.copy]):
            mirrors = list(filter(None, [worktree_around(top)]))
            if found := checks_of(top / folder, agent.settings, agent.executor.env, mirrors):
                return found
        return []

    below = agent.workspace.root.relative_to(mirror.original)
    folders = list(filter(found_in, [below, Path()]))[:1]
    for name in () if agent.settings.check_command else sorted(changed):
        if not any(map(Path(name).is_relative_to, folders)):
            folders += itertools.islice(filter(found_in, reversed(Path(name).parents)), 1)
    return " && ".join(in_folder(os.path.relpath(one, below), " && ".join(found_in(one))) for one in folders)


class Checking:
    """For one commit of the base."""

    def __init__(self, work: Work, worktree: NamedWorktree, onto: str, checks: str) -> None:
        self._work, self._worktree, self._onto, self._checks = work, worktree, onto, checks
        self._fit = ""

    async def fit_commit(self, agent: Agent) -> str:
        work = self._work
        spec = SubagentSpec(
            role=ENGINEER,
            title="landing",
            prompt=f"Land {work.name} on {work.base}",
            hidden_context=await self._both_sides(),
            briefing=_BRIEFING,
            settings={"check_command": self._checks or None, "find_checks": False},
            worktree=self._worktree.mirror,
        )
        await MergeHelper(agent, spec, self._steps).see_through()
        return self._fit

    async def _steps(self, helper: MergeHelper, agent: Agent) -> str:
        await self._settle(helper, agent, self._work.plain_message)
        if not self._checks:
            return "No conflict is left."
        if self._worktree.awaits_setup.exists():
            await run_worktree_setup(agent.tool_context(helper.turn))
            self._worktree.awaits_setup.unlink()
        await install_merged_dependencies(agent, self._work.git)
        await self._pass_checks(helper, agent)
        return f"The checks pass on top of {self._work.base}."

    async def _settle(self, helper: MergeHelper, agent: Agent, message: str) -> None:
        await helper.resolve(agent, lambda: self._work.update(self._onto, message))
        self._fit = await self._work.tip()

    async def _pass_checks(self, helper: MergeHelper, agent: Agent) -> None:
        """They always run on a commit. One that they rewrite, as a formatter does, is checked once more."""

        async def after_checking(turn: Turn) -> None:
            await work.note_what_checks_made()
            work.records.change(work.name, check=check_result(turn.verdicts))

        async def after_fixing() -> None:
            await self._settle(helper, agent, aim)

        work = self._work
        aim = f"Make the checks pass on top of {work.base}"
        await helper.pass_checks(agent, f"{aim}.", after_fixing, after_checking)
        if await work.present_tree() != await work.git.find(f"{self._fit}^{{tree}}"):
            await self._settle(helper, agent, "Keep what the checks have rewritten")
            await helper.pass_checks(agent, f"{aim}.", after_fixing, after_checking)

    async def _both_sides(self) -> str:
        work, git = self._work, self._work.git
        # The branch has the base's commits by now, unless there are conflicts.
        tip = await work.tip()
        own = f"{tip}^2" if await git.find(f"{tip}^1") == self._onto and await git.find(f"{tip}^2") else tip
        log = await git.text("log", "--format=%H %s", f"{own}..{self._onto}", "--")
        commits = {line.split()[0]: line.partition(" ")[2] for line in log.split("\n") if line}
        landed = (one for one in work.records.all().values() if one.landed and one.landed.after in commits)
        parts = [f"The task of this branch, {work.branch}:\n{work.task or 'It is not known.'}"]
        parts += [f"A task that has since landed on {work.base}:\n{one.task}" for one in landed][:_MAX_TASKS]
        if subjects := "".join(f"\n- {one}" for one in list(commits.values())[:_MAX_SUBJECTS]):
            parts.append(f"The commits that {work.base} has gained, newest first:{subjects}")
        return valid_text("\n\n".join(parts))
