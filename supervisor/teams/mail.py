"""Where a team meets an agent's turn: its mail, and whether the turn may end."""

from ...protocol.conversation import Note
from ...protocol.events import Notice, Said
from ...protocol.teams import Milestone
from ..agent.state import Session
from ..conversation.turn import Turn
from ..journal.team_entries import CONVERSATION, TeamStep
from . import board
from .lifecycle import finish, wind_down
from .prompt import letter_text
from .team import MAX_IDLE_LETTERS, Team, name_in_team


class Delivery:
    """Mail counts as read once it is in the reader's journal, so a kill can repeat it but not lose it."""

    def __init__(self, team: Team, session: Session) -> None:
        self._team, self._session = team, session
        # The last letter waits for the members to end, so that it comes with word of their branches.
        name = None if team.is_disbanding else _reader(session)
        self._letters = team.record.mail_for(name) if name else {}
        self._text = "\n".join(map(letter_text, self._letters.values()))

    @property
    def notes(self) -> list[Note]:
        return [Note(f"Team update:\n{self._text}")] if self._letters else []

    def confirm(self, *, has_user_spoken: bool) -> None:
        if has_user_spoken and not self._session.helper:
            self._team.idle_letters = 0
        if self._letters:
            self._team.commit(TeamStep(read=tuple(self._letters)))

    async def show(self) -> None:
        if self._letters and self._session.helper:
            await self._session.emit(Said(self._text))
        elif self._letters:
            await self._team.announce(Milestone("update", "team update → coordinator"))


async def has_more_to_hear(team: Team, session: Session, tally: Turn) -> bool:
    """With no conversation to wake, the turn itself waits for the team."""
    name = _reader(session)
    if name != CONVERSATION or session.attendance == "present":
        return bool(name and name != CONVERSATION and not team.is_leaving and team.record.mail_for(name))
    while team.is_disbanding or (team.is_live and not team.is_quiet and not team.has_news):
        await team.wait_for_change()
    team.tell_if_quiet()
    if team.is_live and not (team.is_quiet or team.has_news):  # Its driver has just been told.
        return await has_more_to_hear(team, session, tally)
    _count_denials(team, tally)
    if team.has_news or (team.is_live and session.ledger.spent_budget()):
        return True
    if team.is_live:
        await _give_up(team, tally)
    return False


def _reader(session: Session) -> str | None:
    """Whose mail its turn reads. One that a command has started reads none."""
    return None if session.errand else name_in_team(session)


def _count_denials(team: Team, tally: Turn) -> None:
    tally.denials, team.denials = [*tally.denials, *team.denials], []


async def _give_up(team: Team, tally: Turn) -> None:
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
    if tally.denials:  # Which is then the outcome.
        await team.session.emit(Notice(words))
    else:
        tally.shortfall = words


async def end_turn(team: Team, tally: Turn) -> None:
    if team.session.attendance == "present":
        if team.session.errand:  # Such a turn reads no mail, which has to call up the next.
            team.called_for.clear()
            team.note_change()
        return
    if team.is_live:
        await wind_down(team)
    _count_denials(team, tally)
