"""Best of N: one task for several isolated subagents. The checks choose the one whose work is applied."""

import math

import msgspec
import trio

from ...protocol.events import HelperEnded, Notice, Option, Reply
from ...protocol.interaction import Info, Table
from ...protocol.text import dollars
from ..agent.host import AgentHost
from ..agent.state import Agent
from ..checks.detect import checks_of
from ..checks.originals import restore_tests
from ..conversation.turn import Ending, Turn
from ..errors import ChecksFailError, UserError
from ..git.interruption import uninterrupted
from ..journal.entries import Noted
from ..permissions.roles import ENGINEER
from ..tools.builtin.check_work import CheckWork
from ..tools.scheduler import run_internal
from .limiter import limiter_for
from .registry import SubagentSpec
from .resolving import apply_resolving
from .run import SubagentRun


class Attempt(msgspec.Struct, frozen=True):
    report: HelperEnded
    result: str
    passes: bool

    @property
    def size(self) -> str:
        return f"+{self.report.added} -{self.report.removed}"

    @property
    def row(self) -> tuple[str, ...]:
        report = self.report
        cost = "cost unknown" if report.cost_usd is None else dollars(report.cost_usd)
        return report.name, self.result, self.size, f"{report.seconds:.1f} s", cost


async def run_attempts(agent: Agent, turn: Turn, count: int) -> Ending:
    """Takes the place of a turn's loop."""
    task = "\n".join(agent.conversation.inbox.prompts)
    await AgentHost(agent, turn).admit(None)
    if turn.halt:
        return "halted"
    agent.journal.append(Noted("That message went to competing subagents, not to you."))
    # Fixed here, so that no attempt can pass by removing a check.
    workspace = agent.workspace
    checks = " && ".join(checks_of(workspace.root, agent.settings, agent.executor.env, workspace.mirrors))
    if not checks:
        await agent.frontend.emit(
            Notice("No checks were found, so only the diffs' sizes decide. check_command sets them.")
        )
    runs = await _run_all(agent, turn, task, checks, count)
    attempts = [_judged(one, has_checks=bool(checks)) for one in runs]
    await agent.conversation.publish(Table("Attempts", tuple(attempt.row for attempt in attempts)))
    agent.journal.append(
        Noted("\n".join(", ".join([*one.row, one.report.branch or "no branch"]) for one in attempts))
    )
    if chosen := await _choose(agent, attempts):
        await _apply(agent, turn, chosen, checks if chosen.passes else "")
    elif any(attempt.passes for attempt in attempts):
        await agent.frontend.emit(Info("Nothing was applied. /apply <branch> takes an attempt later."))
    elif any(one.ending == "budget" for one in runs):
        return "budget"
    else:
        _give_up(turn, runs)
    return "done"


async def _run_all(agent: Agent, turn: Turn, task: str, checks: str, count: int) -> list[SubagentRun]:
    async def check_with_original_tests(own: Agent) -> None:
        [run] = (one for one in runs if one.subagent.name == own.name)
        if {verdict.status for verdict in run.turn.verdicts} != {"passed"}:
            return
        for job in own.executor.background.running:
            await own.executor.background.stop(job)
        isolation = run.subagent.isolation
        assert isolation
        async with uninterrupted():
            await isolation.keep_work()
        if isolation.work and await restore_tests(
            isolation.git, isolation.base, isolation.work.branch, checks
        ):
            result = await run_internal(
                CheckWork(checks), own.tool_context(run.turn), "with the original tests"
            )
            had_none = run.turn.baseline and run.turn.baseline.had_no_tests(checks, run.turn.last_check)
            run.turn.fails_original_tests = result.is_error and not had_none

    spec = SubagentSpec(
        role=ENGINEER,
        title="attempt",
        prompt=task,
        settings={"check_command": checks or None, "find_checks": False},
        is_isolated=True,
        has_added_folders=False,  # What a loser wrote there would stay.
        is_checked=True,
        afterwards=check_with_original_tests,
    )
    limiter = await limiter_for(agent, wanted=count)
    runs = [SubagentRun(agent, spec) for _ in range(count)]
    try:
        async with trio.open_nursery() as nursery:
            for run in runs:
                nursery.start_soon(run.run, limiter)
                await trio.lowlevel.checkpoint()  # Otherwise trio may start them backwards.
    finally:
        turn.requests += sum(one.turn.requests for one in runs)
    return runs


def _judged(run: SubagentRun, *, has_checks: bool) -> Attempt:
    report, turn, isolation = run.report, run.turn, run.subagent.isolation
    statuses = {verdict.status for verdict in turn.verdicts}
    faults = {
        "stopped": report.status == "stopped",
        "did not finish": run.ending != "done" or bool(isolation and isolation.mishap),
        "changed nothing": not report.branch,
        "checks fail": turn.checks_fail,
        "fails the original tests": turn.fails_original_tests,
        "checks not run": has_checks and statuses != {"passed"},
        "not verified": turn.falls_short or bool(turn.shortfall),
    }
    fault = next((words for words, holds in faults.items() if holds), None)
    return Attempt(report, fault or ("checks pass" if has_checks else "finished"), passes=fault is None)


async def _choose(agent: Agent, attempts: list[Attempt]) -> Attempt | None:
    # A diff without lines is of binary files alone, whose size says nothing.
    ranked = sorted(
        attempts, key=lambda one: (not one.passes, one.report.added + one.report.removed or math.inf)
    )
    winner = ranked[0] if ranked[0].passes else None
    choices = {one.report.name: one for one in ranked if one.report.branch}
    if agent.frontend.attendance != "present" or not choices:
        return winner
    options = [Option(name, name, f"{one.result} · {one.size}") for name, one in choices.items()]
    options.append(Option("none", "none", "all stay on their branches"))
    await agent.frontend.emit(Info(f"To read one first, type /diff {next(iter(choices))}"))
    await agent.hooks.notify("question", title := "Apply which attempt?")
    key = await agent.frontend.pick(title, options, winner.report.name if winner else "none")
    return choices.get(key or "")


async def _apply(agent: Agent, turn: Turn, chosen: Attempt, checks: str) -> None:
    report = chosen.report
    assert report.branch
    try:
        has_failed, reason = (await apply_resolving(agent, turn, report.branch, checks)).is_error, ""
    except UserError as error:
        has_failed, reason, turn.checks_fail = True, f" {error}", isinstance(error, ChecksFailError)
    if has_failed:
        turn.shortfall = (
            f"{report.name} could not be applied.{reason} Its work is on the branch {report.branch}."
        )
        return
    agent.journal.append(Noted(f"The work of {report.name} was applied. It said:\n{report.summary}"))
    await agent.conversation.publish(
        Info(f"{report.name} is applied ({chosen.result}, {chosen.size}). Undo takes it back.")
    )
    turn.answer = report.summary
    await agent.frontend.emit(Reply(report.summary))


def _give_up(turn: Turn, runs: list[SubagentRun]) -> None:
    if all(one.ending == "error" for one in runs):
        turn.shortfall = "No attempt could finish, so nothing was applied."
        return
    if not any(one.report.branch for one in runs):
        turn.denials += [denial for one in runs for denial in one.turn.denials]
    turn.has_no_winner, turn.checks_fail = True, any(one.turn.checks_fail for one in runs)
