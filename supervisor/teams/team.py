"""A team that is running: its record, and all about it that need not outlive the process."""

from typing import TYPE_CHECKING

import trio

from ...protocol.events import CallDenied
from ...protocol.teams import MemberShown, Milestone, TaskShown, TeamShown
from ...protocol.text import headline
from ..errors import ToolError
from ..session import Session
from .asking import TeamAsker
from .record import BOSUN, CONVERSATION, LEAD, Letter, TeamRecord, TeamStep

if TYPE_CHECKING:
    from .teammate import Teammate

MAX_IDLE_LETTERS = 60  # Since a task was last completed, or the user last spoke.

_BATCH_S = 0.1


class Team:
    def __init__(self, session: Session, record: TeamRecord, seats: int) -> None:
        self.session, self.record = session, record
        self.mates: dict[str, Teammate] = {}
        self.asker = TeamAsker(session.asker)
        self.seats = trio.CapacityLimiter(seats)  # For requests.
        self.writer: str | None = None  # Whose turn it is in the shared folder.
        self.denials: list[CallDenied] = []
        self.is_live, self.is_paused, self.is_leaving = True, False, False
        self.idle_letters = 0
        self.owes_a_word = False  # To the coordinator, should everyone fall idle.
        self._changed = trio.Event()

    def commit(self, step: TeamStep) -> None:
        self.session.journal.append(step)
        self.note_change()

    def note_change(self) -> None:
        self._changed.set()
        self._changed = trio.Event()

    async def wait_for_change(self) -> None:
        await self._changed.wait()

    def send(self, sender: str, to: str, text: str) -> str:
        """Gives who gets it."""
        record = self.record
        if to in (LEAD, "coordinator", CONVERSATION):
            addresses = [CONVERSATION if to == CONVERSATION or sender == record.driver else LEAD]
        else:
            addresses = [one.name for one in record.active if to in (one.name, "all") and one.name != sender]
        if not addresses or (
            sender == CONVERSATION and addresses[0] in (LEAD * (not record.driver), CONVERSATION)
        ):
            others = [one.name for one in record.active if one.name != sender] + [LEAD] * (
                sender != CONVERSATION
            )
            raise ToolError(f"Mail cannot go to {to!r}. Write to one of: {', '.join([*others, 'all'])}.")
        if self.idle_letters >= MAX_IDLE_LETTERS:
            raise ToolError(
                f"Not sent: {MAX_IDLE_LETTERS} messages have passed with no task completed. "
                "Complete a task, or end your turn."
            )
        self.idle_letters += 1
        self.commit(TeamStep(letters=tuple(Letter(sender, address, text) for address in addresses)))
        return ", ".join(addresses)

    def tell(self, to: str, text: str, sender: str = BOSUN) -> None:
        self.commit(TeamStep(letters=(Letter(sender, to, text),)))

    @property
    def is_quiet(self) -> bool:
        """Nobody is at work, and nothing is about to wake anyone."""
        return self.is_paused or not any(one.is_working or one.is_wanted for one in self.mates.values())

    @property
    def has_news(self) -> bool:
        """For the conversation."""
        return not self.is_leaving and bool(self.record.mail_for(CONVERSATION))

    async def watch(self) -> None:
        """Keeps the screen true, and calls the coordinator when it is needed."""
        shown = None
        while True:
            changed, is_live = self._changed, self.is_live
            self.tell_if_quiet()
            if self.has_news and not self.is_paused and self.session.attendance == "present":
                self.session.inbox.call_up()
            if (now := self.shown) != shown:
                await self.session.emit(shown := now)
            if not is_live:
                return
            await changed.wait()
            await trio.sleep(_BATCH_S)

    def tell_if_quiet(self) -> None:
        if not (self.owes_a_word and self.is_live and self.is_quiet) or self.is_paused or self.is_leaving:
            return
        self.owes_a_word = False
        if self.idle_letters <= MAX_IDLE_LETTERS:
            self.idle_letters += 1
            said = [(one.name, one.take_last_words()) for one in self.mates.values()]
            words = "".join(f"\n{name} last said: {headline(text, 600)}" for name, text in said if text)
            # A driver that has just had its own say would only say it again.
            is_drivers_rest = [name for name, text in said if text is not None] == [self.record.driver]
            advice = "Give them more to do, or call team_finish."
            self.tell(
                CONVERSATION if is_drivers_rest else LEAD,
                f"Every teammate is idle ({self.record.progress}). {advice}{words}",
            )

    async def announce(self, milestone: Milestone) -> None:
        await self.session.publish(milestone)

    @property
    def shown(self) -> TeamShown:
        record = self.record
        return TeamShown(
            record.began.id,
            record.began.title,
            "ended" if not self.is_live else "paused" if self.is_paused else "running",
            tuple(
                MemberShown(name, one.helper.order.role.name, one.is_working, name == record.driver)
                for name, one in self.mates.items()
            ),
            tuple(
                TaskShown(one.id, one.title, record.state_of(one), one.owner) for one in record.tasks.values()
            ),
        )


def name_in_team(session: Session) -> str | None:
    """None for a helper that is no teammate."""
    if not session.helper:
        return CONVERSATION
    return session.helper.name if session.helper.order.is_teammate else None
