"""Making a merged worktree fit to land: its conflicts resolved, and the project's checks passing on it."""

import os
import shlex
from pathlib import Path

from ...protocol.text import valid_text
from ..agent.check_runner import CheckRunner
from ..agent.state import Agent
from ..checkpoints.recorder import Recording
from ..checks.baseline import Baseline
from ..checks.detect import checks_of, definitions_of
from ..conversation.turn import Turn
from ..errors import ChecksFailError, UserError
from ..permissions.roles import ENGINEER
from ..subagents.merge_helper import MergeHelper
from ..subagents.registry import SubagentSpec
from ..tools.user_command import run_worktree_setup
from ..workspace.paths import Mirror
from ..worktrees.named import NamedWorktree
from ..worktrees.records import check_result
from .work import Work

_BRIEFING = (
    "You help to land a branch: you work in its git worktree, where its base branch has been merged in. What "
    "you change is committed for you. Keep both sides' work, and change no more than is asked."
)
_MAX_TASKS, _MAX_SUBJECTS = 10, 30
_REPORT_CHARS = 3000


def checks_for(agent: Agent, mirror: Mirror, base_top: Path | None) -> str:
    """The base's come first, so that no branch lands by removing one. In a subfolder, so do its own."""
    below = agent.workspace.root.relative_to(mirror.original)
    for folder in dict.fromkeys([below, Path()]):
        for top in filter(None, [base_top, mirror.copy]):
            if found := checks_of(top / folder, agent.settings, agent.executor.env):
                way = [] if folder == below else [f"cd {shlex.quote(os.path.relpath(folder, below))}"]
                return " && ".join([*way, *found])
    return ""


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
        await self._pass_checks(helper, agent)
        return f"The checks pass on top of {self._work.base}."

    async def _settle(self, helper: MergeHelper, agent: Agent, message: str) -> None:
        await helper.resolve(agent, lambda: self._work.update(self._onto, message))
        self._fit = await self._work.tip()

    async def _pass_checks(self, helper: MergeHelper, agent: Agent) -> None:
        """They always run on a commit. One that they rewrite, as a formatter does, is checked once more."""
        work, checks = self._work, self._checks
        baseline = Baseline([checks], definitions_of(checks, agent.workspace.root), is_configured=True)
        turn = Turn(began_at=helper.turn.began_at, task=helper.turn.task, baseline=baseline)
        runner, may_repeat = CheckRunner(agent.tool_context(turn)), True
        while True:
            turn.unchecked.append(Recording())
            failure = await runner.continue_reason()
            await work.note_what_checks_made()
            work.records.change(work.name, check=check_result(turn.verdicts))
            if turn.last_check:  # From here on, a test that is switched off shows.
                baseline.runs.setdefault(checks, turn.last_check)
            if failure:
                try:
                    await helper.ask(agent, f"Make the checks pass on top of {work.base}.", failure)
                except UserError as error:
                    raise ChecksFailError(f"The checks fail, and could not be fixed. {error}") from None
                await self._settle(helper, agent, f"Make the checks pass on top of {work.base}")
            elif turn.checks_fail:
                report = turn.verdicts[-1].report
                command, _, output = report.partition("\n")
                raise ChecksFailError(f"The checks fail: {command}\n{output[-_REPORT_CHARS:]}".strip())
            elif turn.has_unrun_check:
                raise UserError(turn.verdicts[-1].sentence)
            elif may_repeat and await work.present_tree() != await work.git.find(f"{self._fit}^{{tree}}"):
                may_repeat = False
                await self._settle(helper, agent, "Keep what the checks have rewritten")
            else:
                return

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
