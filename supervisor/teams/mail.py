"""Team mail: delivering it to an agent's turn, and whether that turn may end."""

from collections.abc import Sequence

from ...protocol.conversation import Note, User
from ...protocol.events import Notice, Said
from ...protocol.teams import Milestone
from ..agent.state import Agent
from ..conversation.turn import Turn
from ..journal.entries import Entry
from ..journal.team_entries import CONVERSATION, TeamBegan, TeamStep
from ..subagents.registry import subagents_of
from . import board
from .lifecycle import finish, wind_down
from .prompt import mail_text
from .state import name_in_team
from .team import MAX_IDLE_LETTERS, Team


class MailDelivery:
    """Mail counts as read once it is in the reader's journal, so a kill can neither lose nor repeat it."""

    def __init__(self, team: Team, agent: Agent) -> None:
        self._team, self._agent = team, agent
        # The last letter waits for the members to end, so that it comes with word of their branches.
        name = None if team.is_disbanding else _reader(agent)
        self._letters = team.record.mail_for(name) if name else {}
        delivered = _last_delivered(agent.journal.entries) if self._letters else ()
        self._new = tuple(number for number in self._letters if number not in delivered)
        self._text = "\n".join(mail_text(self._letters[number]) for number in self._new)

    @property
    def notes(self) -> list[Note]:
        return [Note(f"Team update:\n{self._text}", letters=tuple(self._letters))] if self._new else []

    def confirm(self, *, has_user_spoken: bool) -> None:
        if has_user_spoken and not self._agent.parent:
            self._team.idle_letters = 0
        if self._letters:
            self._team.commit(TeamStep(read=tuple(self._letters)))

    async def show(self) -> None:
        if self._new and self._agent.parent:
            await self._agent.frontend.emit(Said(self._text))
        elif self._new:
            await self._team.announce(Milestone("update", "team update → coordinator"))


def _last_delivered(entries: Sequence[Entry]) -> tuple[int, ...]:
    """A kill may have come between a reader's journal and the team's record of what was read."""
    for entry in reversed(entries):
        if isinstance(entry, TeamBegan):  # Each team numbers its mail from 1.
            break
        for part in entry.parts if isinstance(entry, User) else ():
            if isinstance(part, Note) and part.letters:
                return part.letters
    return ()


async def has_more_mail(team: Team, agent: Agent, turn: Turn) -> bool:
    """The conversation's turn has waited for the team by now, unless the team can wake it."""
    if (name := _reader(agent)) != CONVERSATION or agent.frontend.has_live_user:
        return bool(name and name != CONVERSATION and not team.is_leaving and team.record.mail_for(name))
    if team.has_news or (team.is_live and agent.conversation.ledger.spent_budget()):
        return True
    if team.is_live:
        await _give_up(team, turn)
    return False


def _reader(agent: Agent) -> str | None:
    """Whose mail its turn reads. One that a command has started reads none."""
    return None if agent.permissions.turn_mode else name_in_team(agent.frontend)


async def _give_up(team: Team, turn: Turn) -> None:
    record = team.record
    left = board.numbers(task.id for task in record.unfinished)
    if team.is_talked_out:
        why = f"{MAX_IDLE_LETTERS} messages have passed with no task completed"
    elif team.is_paused:
        why = "it is paused"
    elif left:
        why = f"{'every teammate is idle' if team.mates else 'no teammate is left'}, with {left} not done"
    elif not team.mates and any(one.state == "failed" for one in record.members.values()):
        why = "its members have failed"
    else:
        await finish(team, CONVERSATION, "Nothing is left to do.")
        return
    words = f"The team cannot go on: {why}. `bosun continue` offers to resume it."
    if turn.denials:  # Which is then the outcome.
        await team.agent.frontend.emit(Notice(words))
    else:
        turn.shortfall = words


async def end_turn(team: Team, turn: Turn) -> None:
    agent = team.agent
    if not agent.frontend.has_live_user:
        if team.is_live:
            await wind_down(team)
        subagents_of(agent).settle(turn)
    elif agent.permissions.turn_mode:  # Such a turn reads no mail, which has to call up the next.
        team.called_for.clear()
        team.note_change()
