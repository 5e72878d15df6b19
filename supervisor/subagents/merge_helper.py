"""A subagent that sees a merge through in a worktree. It asks the model only if something is wrong."""

import time
from collections.abc import Awaitable, Callable

import trio
from msgspec.structs import replace

from ...protocol.events import HelperEnded
from ...protocol.text import counted
from ..agent.check_runner import CheckRunner
from ..agent.host import AgentHost
from ..agent.state import Agent
from ..checkpoints.recorder import Recording
from ..checks.baseline import Baseline
from ..checks.detect import definitions_of
from ..conversation.turn import Turn
from ..errors import ChecksFailError, UserError
from ..worktrees.checkout import some
from .registry import SubagentSpec
from .run import SubagentRun
from .worker_host import loop_worker, take_turn

_CONFLICT_ROUNDS = 2
_REPORT_CHARS = 3000
_ADVICE = (
    "Edit each file so that it serves both sides' purposes and has no conflict marker left. Where a conflict "
    "has no markers, as when one side deleted the file, settle it with `git add` or `git rm`. Do not commit, "
    "abort the merge or change anything else. If the sides cannot be reconciled, leave the conflict and "
    "say why."
)


class MergeHelper(SubagentRun):
    def __init__(
        self, parent: Agent, spec: SubagentSpec, steps: "Callable[[MergeHelper, Agent], Awaitable[str]]"
    ) -> None:
        """`steps` gives the report. The spec's hidden context goes with the first request."""
        super().__init__(parent, spec)
        self._steps, self._context = steps, spec.hidden_context
        self._failure: UserError | None = None

    @property
    def branch(self) -> str | None:
        """The one that it has left, if it is isolated. That is for its caller, so no report names it."""
        isolation = self.subagent.isolation
        return isolation.work.branch if isolation and isolation.work else None

    async def see_through(self) -> None:
        """Raises what the steps have raised."""
        report = await self.run(trio.CapacityLimiter(1))
        if self._failure or report.status != "done":
            raise self._failure or UserError(report.summary)

    async def resolve(self, agent: Agent, conflicts: Callable[[], Awaitable[list[str]]]) -> None:
        for _ in range(_CONFLICT_ROUNDS):
            if not (names := await conflicts()):
                return
            listing = "".join(f"\n- {some([name])}" for name in names[:200])
            await self.ask(
                agent, f"Resolve the merge conflicts in {counted(len(names), 'file')}.", f"{_ADVICE}{listing}"
            )
        if names := await conflicts():
            raise UserError(f"Conflicts remain in {some(names)}.")

    async def pass_checks(
        self,
        agent: Agent,
        prompt: str,
        after_fixing: Callable[[], Awaitable[None]],
        after_checking: Callable[[Turn], Awaitable[None]] | None = None,
    ) -> None:
        """Those that its spec sets. While they fail, the model gets the prompt and a round to fix them."""
        checks = agent.settings.check_command or ""
        baseline = Baseline([checks], definitions_of(checks, agent.workspace.root), is_configured=True)
        turn = Turn(began_at=self.turn.began_at, task=self.turn.task, baseline=baseline)
        runner = CheckRunner(agent.tool_context(turn))
        while True:
            turn.unchecked.append(Recording())
            failure = await runner.continue_reason()
            if after_checking:
                await after_checking(turn)
            if turn.last_check:  # From here on, a test that is switched off shows.
                baseline.runs.setdefault(checks, turn.last_check)
            if not failure:
                break
            try:
                await self.ask(agent, prompt, failure)
            except UserError as error:
                raise ChecksFailError(f"The checks fail, and could not be fixed. {error}") from None
            await after_fixing()
        if turn.checks_fail:
            command, _, output = turn.verdicts[-1].report.partition("\n")
            raise ChecksFailError(f"The checks fail: {command}\n{output[-_REPORT_CHARS:]}".strip())
        if turn.has_unrun_check:
            raise UserError(turn.verdicts[-1].sentence)

    async def ask(self, agent: Agent, prompt: str, details: str) -> None:
        context, self._context = self._context, ""
        agent.conversation.inbox.add_prompt(prompt, f"{context}\n\n{details}".strip())
        async with loop_worker(agent) as worker:
            ending = await take_turn(worker, agent.settings, AgentHost(agent, self.turn))
        await agent.conversation.know_price()
        if ending != "done":
            raise UserError(self.turn.complaint(ending) or "The budget is spent.")

    def _reported(self, fault: str | None, seconds: float) -> HelperEnded:
        report = super()._reported(fault, seconds)
        return replace(report, summary=self.turn.answer if self._failure else report.summary, branch=None)

    async def _converse(self, agent: Agent) -> None:
        self.turn.count_prompt(self.subagent.spec.prompt, time.time())
        try:
            outcome = await self._steps(self, agent)
        except UserError as error:
            self._failure = error
            raise
        self.turn.answer, self.ending = f"{self.turn.answer}\n{outcome}".strip(), "done"
