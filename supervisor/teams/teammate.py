"""A teammate: a subagent that takes a turn whenever there is mail or a free task for it."""

import time
from collections.abc import Callable

import trio
from msgspec.structs import replace

from ...protocol.conversation import Assistant
from ...protocol.events import HelperEnded
from ...protocol.subagent import Stop
from ...protocol.teams import Milestone
from ...protocol.text import headline
from ..agent.host import AgentHost
from ..agent.state import Agent
from ..agent.stop_checks import announce_ending
from ..conversation.turn import Ending, Turn
from ..errors import UserError
from ..journal.entries import Noted
from ..journal.team_entries import BOSUN, CONVERSATION, LEAD, MailMessage, Member, TeamStep
from ..permissions.roles import Role
from ..processes.worker import Worker
from ..settings.schema import tightest
from ..subagents.background import BackgroundSubagent
from ..subagents.registry import SubagentSpec, subagents_of
from ..subagents.run import SubagentRun
from ..subagents.worker_host import loop_worker, take_turn
from ..tools.replay import replay
from . import board
from .prompt import briefing_for
from .team import JOB_NAME, Team

_SETTLING_S = 0.05  # For the rest of the reply whose first call has woken it.
_RESUMING = "/team resume"


class Teammate(SubagentRun):
    def __init__(self, team: Team, member: Member, role: Role) -> None:
        role = replace(role, permission=tightest(role.permission, team.record.began.permission))
        is_isolated = (
            member.isolate and tightest(role.at_most, team.agent.permissions.permission) != "readonly"
        )
        spec = SubagentSpec(
            role=role,
            prompt=f"{role.name} in the team {team.record.began.title}",
            briefing=briefing_for(member, team.record.began),
            is_isolated=is_isolated,
            has_added_folders=not is_isolated,
            is_background=True,
            asker=team.asker,
            before_change=None if is_isolated else self._take_turn_to_write,
        )
        super().__init__(team.agent, spec, name=member.name)
        self.name, self.role_name, self.team = member.name, role.name, team
        self.ending: Ending
        self.is_working = True  # Until it has started.
        self.waits_for = ""
        self.passed: set[int] = set()  # Free tasks that it has been woken for, and has left.
        self.job = _Job(self, name=member.name, group=JOB_NAME)
        self._last_words: str | None = None
        self._turn, self._current = trio.CancelScope(), Turn()

    @property
    def is_wanted(self) -> bool:
        """Free tasks wake no more teammates than there are tasks."""
        team, record = self.team, self.team.record
        if team.is_paused or team.is_leaving:
            return False
        if record.mail_for(self.name):
            return True
        if self.name == record.driver or record.claimed_by(self.name):
            return False
        free = {task.id for task in record.tasks_that_are("open")}
        looking = sum(one.is_working and not record.claimed_by(one.name) for one in team.mates.values())
        return bool(free - self.passed) and len(free) > looking

    @property
    def is_held(self) -> bool:
        return bool(self.waits_for) and self.team.is_paused

    async def wait_while_paused(self) -> None:
        await self._wait_for(lambda: _RESUMING * self.team.is_paused)

    def interrupt(self) -> None:
        self._turn.cancel()

    def give_way(self) -> None:
        """In the shared folder."""
        if self.team.writer == self.name:
            self.team.writer = None
        self.team.note_change()

    def rest(self) -> None:
        self.is_working = False
        self.give_way()

    def take_last_words(self) -> str | None:
        """None if it has had no turn since this was last asked."""
        words, self._last_words = self._last_words, None
        return words

    async def _converse(self, agent: Agent) -> None:
        if agent.journal.history.messages:
            await self._recall(agent)
        while True:
            with trio.CancelScope() as self._turn:  # An interrupted worker is never used again.
                async with loop_worker(agent) as worker:
                    while True:
                        await self._wait_until_wanted(agent)
                        if not await self._take_a_turn(worker, agent):
                            return
            self.team.tell(self.name, "You were interrupted. Check how far your last call got, then go on.")

    async def _take_a_turn(self, worker: Worker, agent: Agent) -> bool:
        """False if it has failed."""
        team, done_before = self.team, self._tasks_done
        self._current = turn = Turn(began_at=time.time(), task=f"teammate {self.name}")
        try:
            ending = await take_turn(worker, agent.settings, _Host(agent, turn, self, team.limiter))
        finally:
            self._take_stock(turn)
        await agent.executor.checkpoints.settle()
        await announce_ending(agent, turn, ending, turn.complaint(ending))
        if ending == "budget":
            await team.set_paused(True, "the budget is spent")
        if ending == "budget" or (ending == "step_limit" and self._tasks_done > done_before):
            team.tell(self.name, "A limit has cut your turn short. Go on.")
        elif ending != "done":
            self.ending, self.turn.halt = ending, turn.halt
            return False
        return True

    @property
    def _tasks_done(self) -> int:
        return sum(task.owner == self.name for task in self.team.record.tasks_that_are("done"))

    async def _recall(self, agent: Agent) -> None:
        if isolation := self.subagent.isolation:
            branches = ", ".join(await isolation.earlier_branches()) or "none"
            fresh = f"Your worktree is a new one. Your earlier work is not in it, but on: {branches}."
            agent.journal.append(Noted(f"{fresh}\n{self.subagent.briefing(agent.workspace)}"))
        for past in replay(agent.journal.branch, agent.session.tools) if agent.frontend.has_live_user else ():
            for event in past.events:
                await agent.frontend.emit(event)

    async def _wait_until_wanted(self, agent: Agent) -> None:
        team = self.team
        self.rest()
        self.ending = "done"  # Should it be dismissed now.
        while True:
            while not self.is_wanted:
                await team.wait_for_change()
            await trio.sleep(_SETTLING_S)
            if self.is_wanted:
                break
        free = {task.id for task in team.record.tasks_that_are("open")}
        if free - self.passed and self.name != team.record.driver:
            agent.conversation.inbox.add_note(
                f"Open now: {board.numbers(sorted(free))}. Claim one if it suits your role."
            )
        self.is_working, self.passed, self.ending = True, free, "interrupted"
        team.note_change()

    def _take_stock(self, turn: Turn) -> None:
        self.turn.requests, self.turn.answer = self.turn.requests + turn.requests, turn.answer
        self._last_words, self.team.owes_a_word = turn.answer, True
        if not self.team.agent.frontend.has_live_user:  # The run's exit code answers for them.
            subagents_of(self.team.agent).unsettled.append(Turn(denials=turn.denials))

    async def _take_turn_to_write(self) -> None:
        """It keeps the turn until it completes a task or falls idle."""
        team = self.team
        if team.writer == self.name:
            return
        await self._wait_for(lambda: team.writer or _RESUMING * team.is_paused)
        team.writer = self.name
        # A group of its own for undo, which could not take back two whose changes are interleaved.
        tasks = "".join(f", #{task.id}" for task in team.record.claimed_by(self.name))
        self._current.began_at, self._current.task = time.time(), f"teammate {self.name}{tasks}"

    async def _wait_for(self, hindrance: Callable[[], str]) -> None:
        try:
            while now := hindrance():
                if now != self.waits_for:
                    self.waits_for = now
                    self.team.note_change()
                await self.team.wait_for_change()
        finally:
            if self.waits_for:
                self.waits_for = ""
                self.team.note_change()

    def leave_the_roster(self, report: HelperEnded) -> None:
        team, record = self.team, self.team.record
        if record.is_finished and report.branch:
            team.agent.conversation.inbox.add_note(self.job.result())
        if not team.is_live or team.is_leaving:
            return
        has_failed = self.ending != "done" and report.status == "failed"
        freed = board.released(record.claimed_by(self.name))
        words = [f"{self.name} has {'failed' if has_failed else 'been stopped'}."]
        if freed:
            words.append(f"{board.numbers(task.id for task in freed)} went back on the board.")
        if record.driver == self.name:
            words.append("The conversation coordinates again.")
        if has_failed or report.branch:
            words.append(self.job.result())
        for other in team.mates.values():
            other.passed -= {task.id for task in freed}
        team.commit(
            TeamStep(
                members=(replace(record.members[self.name], state="failed" if has_failed else "stopped"),),
                tasks=freed,
                letters=(MailMessage(BOSUN, LEAD, " ".join(words)),),
                driver="" if record.driver == self.name else None,
            )
        )


class _Job(BackgroundSubagent[Teammate]):
    def tell(self, text: str, *, is_from_user: bool) -> str:
        team = self.run.team
        if is_from_user:
            team.idle_letters = 0
            team.tell(self.name, text, "the user")
        else:
            team.send(CONVERSATION, self.name, text)
        return f"{self.name} reads that after {_RESUMING}." if team.is_paused else f"Sent to {self.name}."

    async def work(self, limiter: trio.CapacityLimiter) -> None:
        mate = self.run
        try:
            mate.leave_the_roster(report := await mate.run(limiter))
            if report.status == "failed" and mate.ending != "done":
                await mate.team.announce(
                    Milestone("failed", f"[{self.name}] {headline(report.summary, 200)}")
                )
        except UserError:  # The turn that next needs the disk reports that it is full.
            pass
        finally:
            mate.team.mates.pop(self.name, None)
            mate.rest()


class _Host(AgentHost):
    def __init__(self, agent: Agent, turn: Turn, mate: Teammate, limiter: trio.CapacityLimiter) -> None:
        super().__init__(agent, turn)
        self._mate, self._limiter = mate, limiter

    async def limit_reached(self) -> Stop | None:
        await self._mate.wait_while_paused()
        return await super().limit_reached()

    async def ask_model(self) -> Assistant | None:
        async with self._limiter:
            return await super().ask_model()
