"""The rules of the task board. Each gives the step to record, and none waits, which makes a claim atomic."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from ...protocol.events import Option, Question
from ...protocol.teams import Milestone
from ...protocol.text import headline, listed
from ..errors import RefusedError, ToolError, UserError
from ..hooks.runner import notify
from ..journal.team_entries import LEAD, BoardTask, MailMessage, TeamRecord, TeamStep
from ..tools.base import ToolContext
from .team import Team

MAX_TASKS = 500


def create(
    record: TeamRecord, title: str, description: str, depends_on: Sequence[int], requires_approval: bool
) -> BoardTask:
    """A task can depend only on earlier ones, so there is never a cycle."""
    if len(record.tasks) >= MAX_TASKS:
        raise ToolError(f"The board has {MAX_TASKS} tasks, which is all that it takes. Finish the team.")
    for earlier in depends_on:
        find(record, earlier)
    number = max(record.tasks, default=0) + 1
    return BoardTask(
        number, headline(title, 120), description, tuple(dict.fromkeys(depends_on)), requires_approval
    )


def claim(record: TeamRecord, number: int, name: str) -> BoardTask:
    task = find(record, number)
    if task.summary is not None or task.owner not in ("", name):
        raise ToolError(f"Task #{number} is {record.state_of(task)} by {task.owner}. {_what_is_open(record)}")
    if awaited := record.awaited_by(task):
        raise ToolError(f"Task #{number} waits for {numbers(awaited)}. {_what_is_open(record)}")
    return replace(task, owner=name)


def own_task(record: TeamRecord, number: int, name: str) -> BoardTask:
    task = find(record, number)
    if task.summary is not None:
        raise ToolError(f"Task #{number} has already been completed by {task.owner}.")
    if task.owner != name:
        raise ToolError(
            f"Task #{number} is {task.owner}'s." if task.owner else f"Claim task #{number} first."
        )
    return task


def complete(record: TeamRecord, number: int, name: str, summary: str) -> TeamStep:
    task = replace(own_task(record, number, name), summary=summary)
    news = MailMessage(name, LEAD, f"Task #{number} ({task.title}) is done: {summary}")
    return TeamStep(tasks=(task,), letters=(news,) if name != record.coordinator else ())


def released(tasks: Iterable[BoardTask]) -> tuple[BoardTask, ...]:
    return tuple(replace(task, owner="") for task in tasks)


def find(record: TeamRecord, number: int) -> BoardTask:
    if number not in record.tasks:
        raise ToolError(f"There is no task #{number}. {_what_is_open(record)}")
    return record.tasks[number]


def numbers(ids: Iterable[int]) -> str:
    return listed([f"#{one}" for one in ids], 20)


def _what_is_open(record: TeamRecord) -> str:
    free = numbers(task.id for task in record.tasks_that_are("open"))
    return f"Open: {free}." if free else "No task is open."


# MERGED Completing a task: the person's approval, an isolated teammate's branch, and the news.

_CHOICES = (Option("y", "accept it"), Option("d", "send it back", "a reason may follow"))


async def complete_task(team: Team, call: ToolContext, name: str, number: int, summary: str) -> str:
    task, helper = own_task(team.record, number, name), call.session.helper
    if task.requires_approval:
        await _seek_approval(call, name, task, summary)
    if helper and helper.isolation:
        try:
            work = await helper.isolation.hand_over(f"task-{number}", task.title)
        except UserError as error:
            raise ToolError(
                f"Your changes could not be put on a branch, so the task is not done. {error}"
            ) from None
        if work:
            size = f"+{work.added} -{work.removed}"
            summary += (
                f"\n[Its changes ({size}) are on the branch {work.branch}: apply_branch brings them in.]"
            )
    team.commit(complete(team.record, number, name, summary))
    team.idle_letters = 0
    if mate := team.mates.get(name):
        mate.passed.clear()
        mate.give_way()
    await team.announce(Milestone("done", f"[{name}] task #{number} done: {task.title}"))
    return f"Task #{number} is done."


async def _seek_approval(call: ToolContext, name: str, task: BoardTask, summary: str) -> None:
    session = call.session
    if session.attendance == "nobody":
        raise RefusedError(f"Task #{task.id} needs the user's approval, and nobody is here to give it.")
    title = f"[{name}] has finished task #{task.id}: {headline(task.title)}. Accept it?"
    await notify(session, "permission_prompt", title)
    question = Question(
        "approval", title, _CHOICES, call_id=call.id, subject=summary, agent=name * bool(session.helper)
    )
    if (answer := await session.asker.ask(question)).key != "y":
        call.quotes_user = bool(answer.text)
        raise RefusedError(
            f"The user has not accepted task #{task.id}, which stays yours. {answer.text}".strip()
        )
