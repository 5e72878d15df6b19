"""The prompts of a team: what its members' models are told of it."""

from ...protocol.text import headline
from ..agent.state import Agent
from ..journal.team_entries import CONVERSATION, BoardTask, MailMessage, Member, TeamBegan, TeamRecord
from . import board
from .state import name_in_team, running_team

COORDINATING = (
    "You coordinate the team. Put the work on the board with team_create_task: idle teammates are woken for "
    "open tasks. Then end your turn, and do not poll: you are woken when you are needed. "
    "End with team_finish."
)
_MAX_LISTED = 30


def briefing_for(member: Member, began: TeamBegan) -> str:
    return (
        f"You are {member.name}, in the team {began.title}. Claim an open task that suits your role, do it, "
        "and complete it with a summary that stands alone. To reach anyone, use team_send_message; the "
        "coordinator is lead. When nothing is left for you, end your turn: mail or a free task wakes you. "
        f"Do not poll, and send no thanks.\nThe team's brief: {began.brief or 'none'}"
    )


def status_for(agent: Agent) -> str:
    """It is told again whenever it changes, so it leaves out what changes all the time."""
    record, team = agent.main.journal.history.team, running_team(agent)
    if not record or not (name := name_in_team(agent.frontend)):
        return ""
    if record.is_finished:
        return "The team has finished." if "team" in agent.journal.history.told else ""
    if not team:
        return (
            f"The team {record.began.title} was interrupted ({record.progress}). team_resume brings it back."
        )
    waiting = (
        [one.title for one in team.asker.waiting.values()] if name in (CONVERSATION, record.driver) else []
    )
    unfinished = record.unfinished
    lines = [
        f"Team status: {record.began.title}, {record.progress}{', paused' * team.is_paused}.",
        roster(record),
        *(_line(task, record) for task in unfinished[:_MAX_LISTED]),
        *(["More are listed by team_status."] if len(unfinished) > _MAX_LISTED else []),
        *(f"Waiting for the user: {title}" for title in waiting),
    ]
    return agent.conversation.redactor.text("\n".join(lines))


def roster(record: TeamRecord) -> str:
    def described(member: Member) -> str:
        facts = [member.role, "isolated" * member.isolate, "driver" if member.name == record.driver else ""]
        return f"{member.name} ({', '.join(filter(None, [*facts, member.state.replace('active', '')]))})"

    return f"Members: {', '.join(map(described, record.members.values())) or 'none'}"


def whole_board(record: TeamRecord) -> list[str]:
    return [
        f"{_line(one, record)} {headline(one.summary or one.description, 300)}".rstrip()
        for one in record.tasks.values()
    ]


def in_full(task: BoardTask, record: TeamRecord) -> str:
    earlier = (
        f"It builds on #{one}: {record.tasks[one].summary}" for one in task.depends_on if one in record.tasks
    )
    return "\n".join(filter(None, [f"#{task.id} is yours: {task.title}", task.description, *earlier]))


def mail_text(letter: MailMessage) -> str:
    """Indented, so that no line of it can pass for another letter, such as one from the user."""
    return f"From {letter.sender}: " + "\n    ".join(letter.text.splitlines())


def _line(task: BoardTask, record: TeamRecord) -> str:
    state = record.state_of(task)
    detail = (
        f" for {board.numbers(record.awaited_by(task))}"
        if state == "waiting"
        else (f" by {task.owner}" if task.owner else "")
    )
    return f"#{task.id} [{state}{detail}] {task.title}"
