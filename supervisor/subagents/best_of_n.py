"""One task, given to several isolated helpers. The checks choose the one whose work is applied."""

import math

import msgspec
import trio

from ...protocol.events import HelperEnded, Notice, Option, Reply
from ...protocol.interaction import Info, Table
from ...protocol.text import dollars
from ..agent.host import SessionHost
from ..agent.state import Session
from ..checks.detect import checks_of
from ..commands.base import pick
from ..conversation.turn import Ending, Turn
from ..hooks.runner import notify
from ..journal.entries import Noted
from ..permissions.roles import ENGINEER
from ..tools.builtin.check_work import CheckWork
from ..tools.scheduler import Dispatcher
from .limiter import seats_for
from .registry import SubagentSpec
from .run import SubagentRun
from .tools import ApplyBranch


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


async def run_attempts(session: Session, tally: Turn, count: int) -> Ending:
    """Takes the place of a turn's loop."""
    task = "\n".join(session.inbox.prompts)
    await SessionHost(session, tally).admit(None)
    if tally.halt:
        return "halted"
    session.journal.append(Noted("That message went to competing helpers, not to you."))
    # Fixed here, so that no attempt can pass by removing a check.
    checks = " && ".join(checks_of(session.workspace.root, session.settings, session.env))
    if not checks:
        await session.emit(
            Notice("No checks were found, so only the diffs' sizes decide. check_command sets them.")
        )
    assignments = await _run_all(session, tally, task, checks, count)
    attempts = [_judged(one, has_checks=bool(checks)) for one in assignments]
    await session.publish(Table("Attempts", tuple(attempt.row for attempt in attempts)))
    session.journal.append(
        Noted("\n".join(", ".join([*one.row, one.report.branch or "no branch"]) for one in attempts))
    )
    if chosen := await _choose(session, attempts):
        await _apply(session, tally, chosen)
    elif any(attempt.passes for attempt in attempts):
        await session.emit(Info("Nothing was applied. /apply <branch> takes an attempt later."))
    elif any(one.ending == "budget" for one in assignments):
        return "budget"
    else:
        _give_up(tally, assignments)
    return "done"


async def _run_all(session: Session, tally: Turn, task: str, checks: str, count: int) -> list[SubagentRun]:
    async def check_with_original_tests(own: Session) -> None:
        assert own.helper and own.helper.isolation
        [its] = (one.tally for one in assignments if one.helper is own.helper)
        if {verdict.status for verdict in its.verdicts} != {"passed"}:
            return
        for job in own.background.running:
            await own.background.stop(job)
        if await own.helper.isolation.restore_tests(checks):
            result = await Dispatcher(own, its).run_unasked(CheckWork(checks), "with the original tests")
            its.fails_original_tests = result.is_error

    order = SubagentSpec(
        role=ENGINEER,
        title="attempt",
        prompt=task,
        settings={"check_command": checks or None, "find_checks": False},
        is_isolated=True,
        has_added_folders=False,  # What a loser wrote there would stay.
        is_checked=True,
        afterwards=check_with_original_tests,
    )
    seats = await seats_for(session, wanted=count)
    assignments = [SubagentRun(session, order) for _ in range(count)]
    try:
        async with trio.open_nursery() as nursery:
            for assignment in assignments:
                nursery.start_soon(assignment.run, seats)
                await trio.lowlevel.checkpoint()  # Otherwise trio may start them backwards.
    finally:
        tally.requests += sum(one.tally.requests for one in assignments)
    return assignments


def _judged(assignment: SubagentRun, *, has_checks: bool) -> Attempt:
    report, tally, isolation = assignment.report, assignment.tally, assignment.helper.isolation
    statuses = {verdict.status for verdict in tally.verdicts}
    faults = {
        "stopped": report.status == "stopped",
        "did not finish": assignment.ending != "done" or bool(isolation and isolation.mishap),
        "changed nothing": not report.branch,
        "checks fail": tally.checks_fail,
        "fails the original tests": tally.fails_original_tests,
        "checks not run": has_checks and statuses != {"passed"},
        "not verified": tally.falls_short or bool(tally.shortfall),
    }
    fault = next((words for words, holds in faults.items() if holds), None)
    return Attempt(report, fault or ("checks pass" if has_checks else "finished"), passes=fault is None)


async def _choose(session: Session, attempts: list[Attempt]) -> Attempt | None:
    # A diff without lines is of binary files alone, whose size says nothing.
    ranked = sorted(
        attempts, key=lambda one: (not one.passes, one.report.added + one.report.removed or math.inf)
    )
    winner = ranked[0] if ranked[0].passes else None
    choices = {one.report.name: one for one in ranked if one.report.branch}
    if session.attendance != "present" or not choices:
        return winner
    options = [Option(name, name, f"{one.result} · {one.size}") for name, one in choices.items()]
    options.append(Option("none", "none", "all stay on their branches"))
    await notify(session, "question", title := "Apply which attempt?")
    key = await pick(session, title, options, winner.report.name if winner else "none")
    return choices.get(key or "")


async def _apply(session: Session, tally: Turn, chosen: Attempt) -> None:
    report = chosen.report
    assert report.branch
    result = await Dispatcher(session, tally).run_unasked(ApplyBranch(report.branch))
    if result.is_error:
        tally.shortfall = f"{report.name} could not be applied. Its work is on the branch {report.branch}."
        return
    session.journal.append(Noted(f"The work of {report.name} was applied. It said:\n{report.summary}"))
    await session.publish(
        Info(f"{report.name} is applied ({chosen.result}, {chosen.size}). Undo takes it back.")
    )
    tally.answer = report.summary
    await session.emit(Reply(report.summary))


def _give_up(tally: Turn, assignments: list[SubagentRun]) -> None:
    if all(one.ending == "error" for one in assignments):
        tally.shortfall = "No attempt could finish, so nothing was applied."
        return
    if not any(one.report.branch for one in assignments):
        tally.denials += [denial for one in assignments for denial in one.tally.denials]
    tally.has_no_winner, tally.checks_fail = True, any(one.tally.checks_fail for one in assignments)
