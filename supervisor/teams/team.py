"""A team that is running: its record, and all about it that need not outlive the process."""

import contextlib
from typing import Protocol

import trio

from ...protocol.teams import MemberShown, Milestone, TaskShown, TeamShown
from ...protocol.text import headline
from ..agent.state import Agent
from ..conversation.turn import Ending
from ..errors import ToolError, UserError
from ..execution.jobs import Job, SubagentJob
from ..journal.team_entries import BOSUN, CONVERSATION, LEAD, MailMessage, TeamRecord, TeamStep
from ..remedies import RESUME_TEAM
from .approvals import TeamQuestions

JOB_NAME = "the team"
MAX_IDLE_LETTERS = 60  # Since a task was last completed, or the user last spoke.

_BATCH_S = 0.1


class RunningMember(Protocol):
    """What the team needs of a teammate."""

    name: str
    role_name: str
    is_working: bool
    waits_for: str
    passed: set[int]
    ending: Ending

    @property
    def job(self) -> SubagentJob: ...

    @property
    def is_wanted(self) -> bool: ...

    @property
    def is_held(self) -> bool: ...

    def take_last_words(self) -> str | None: ...

    def interrupt(self) -> None: ...

    def give_way(self) -> None: ...


class _TeamJob(Job):
    """The team's work up to its next mail for the conversation, which is woken or waits as for any job."""

    agent: Agent

    @property
    def has_time_limit(self) -> bool:
        return True

    def report(self) -> str:
        return "[Any mail from the team follows]" if self.ended.is_set() else "[The team is at work]"

    def last_words(self) -> str:
        return "The team has mail, which you get after this turn." if self.agent.permissions.turn_mode else ""


class Team:
    def __init__(self, agent: Agent, record: TeamRecord, limiter: int) -> None:
        self.agent, self.record = agent, record
        self.mates: dict[str, RunningMember] = {}
        self.asker = TeamQuestions(agent.frontend.asker)
        self.limiter = trio.CapacityLimiter(limiter)  # For requests.
        self.writer: str | None = None  # Whose turn it is in the shared folder.
        self.is_live, self.is_paused, self.is_leaving = True, False, False
        self.idle_letters = 0  # Those that keep it talking: the members' own, and the word that all are idle.
        self.called_for: set[int] = set()  # Letters that have had a turn, which may have left them unread.
        self.owes_a_word = False  # To the coordinator, should everyone fall idle.
        self._changed = trio.Event()

    def commit(self, step: TeamStep) -> None:
        self.agent.journal.append(step)
        self.note_change()

    def note_change(self) -> None:
        self._changed.set()
        self._changed = trio.Event()
        self._tell_if_quiet()
        self._update_job()

    async def wait_for_change(self) -> None:
        await self._changed.wait()

    def send(self, sender: str, to: str, text: str) -> str:
        """Gives who gets it."""
        others = [one.name for one in self.record.active if one.name != sender]
        routes = {name: [name] for name in others} | {"all": others}
        if sender != CONVERSATION:
            routes |= {LEAD: [CONVERSATION], CONVERSATION: [CONVERSATION]}
        if sender != self.record.coordinator:
            routes[LEAD] = [LEAD]
        if not (addresses := routes.get(LEAD if to == "coordinator" else to)):
            raise ToolError(f"Mail cannot go to {to!r}. Write to one of: {', '.join(routes)}.")
        if self.is_talked_out:
            raise ToolError(
                f"Not sent: {MAX_IDLE_LETTERS} messages have passed with no task completed. "
                "Complete a task, or end your turn."
            )
        self.idle_letters += 1
        self.commit(TeamStep(letters=tuple(MailMessage(sender, address, text) for address in addresses)))
        return ", ".join(addresses)

    def tell(self, to: str, text: str, sender: str = BOSUN) -> None:
        self.commit(TeamStep(letters=(MailMessage(sender, to, text),)))

    async def set_paused(self, is_paused: bool, why: str = "") -> None:
        why = why or self.agent.frontend.audience.advise(RESUME_TEAM)
        if self.is_paused != is_paused:
            self.is_paused, self.called_for = is_paused, set()
            self.note_change()
            paused, resumed = Milestone("paused", f"team paused: {why}"), Milestone("resumed", "team resumed")
            await self.announce(paused if is_paused else resumed)

    @property
    def is_talked_out(self) -> bool:
        return self.idle_letters >= MAX_IDLE_LETTERS

    @property
    def is_quiet(self) -> bool:
        """Nobody is in the middle of a step, and nothing is about to wake anyone."""
        return not any(one.is_wanted or (one.is_working and not one.is_held) for one in self.mates.values())

    @property
    def is_disbanding(self) -> bool:
        return (self.record.is_finished or not self.is_live) and bool(self.mates)

    @property
    def has_news(self) -> bool:
        """For the conversation."""
        return not (self.is_leaving or self.is_disbanding) and bool(self.record.mail_for(CONVERSATION))

    async def keep_shown(self) -> None:
        shown = None
        while True:
            changed, is_over = self._changed, not (self.is_live or self.mates)
            if (now := self.shown) != shown:
                await self.agent.frontend.emit(shown := now)
            if is_over:
                return
            await changed.wait()
            await trio.sleep(_BATCH_S)

    def _update_job(self) -> None:
        jobs, wakes = self.agent.executor.background, self.agent.frontend.shows_own_turns
        is_due = self.has_news and not (wakes and self.is_paused)
        news = self.record.mail_for(CONVERSATION).keys() - self.called_for if is_due else set[int]()
        is_busy = self.is_disbanding or (self.is_live and not self.is_quiet)
        if (job := jobs.groups.get(JOB_NAME)) and (news or not is_due):
            jobs.mark_reported(job)
        if (not job or job.ended.is_set()) and (news or (is_busy and job not in jobs.unreported)):
            job = jobs.groups[JOB_NAME] = _TeamJob(self.agent, name=JOB_NAME, is_awaited=True, wakes=wakes)
        if job and not job.ended.is_set() and (news or not is_busy):
            self.called_for |= news
            job.is_silenced = False  # Only a pause keeps new mail from calling the coordinator.
            jobs.end(job, is_news=bool(news))

    def _tell_if_quiet(self) -> None:
        is_running = self.is_live and not (self.is_paused or self.is_leaving or self.record.is_finished)
        if not (self.owes_a_word and is_running and self.is_quiet):
            return
        self.owes_a_word = False
        # Once more at the limit, so that the coordinator hears of it.
        if self.idle_letters <= MAX_IDLE_LETTERS:
            self.idle_letters += 1
            said = [(one.name, one.take_last_words()) for one in self.mates.values()]
            words = "".join(f"\n{name} last said: {headline(text, 600)}" for name, text in said if text)
            # A driver that has just had its own say would only say it again.
            is_drivers_rest = [name for name, text in said if text is not None] == [self.record.driver]
            advice = "Give them more to do, or call team_finish."
            with contextlib.suppress(UserError):  # The turn that next needs the disk reports that it is full.
                self.tell(
                    CONVERSATION if is_drivers_rest else LEAD,
                    f"Every teammate is idle ({self.record.progress}). {advice}{words}",
                )

    async def announce(self, milestone: Milestone) -> None:
        await self.agent.conversation.publish(milestone)

    @property
    def shown(self) -> TeamShown:
        record = self.record
        return TeamShown(
            record.began.id,
            record.began.title,
            "ended" if not self.is_live else "paused" if self.is_paused else "running",
            tuple(
                MemberShown(name, one.role_name, one.is_working, name == record.driver, one.waits_for)
                for name, one in self.mates.items()
            ),
            tuple(
                TaskShown(one.id, one.title, record.state_of(one), one.owner) for one in record.tasks.values()
            ),
        )
