"""The rules of the task board. Each gives the step to record, and none waits, which makes a claim atomic."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from ...protocol.text import headline, listed
from ..errors import ToolError
from ..journal.team_entries import LEAD, BoardTask, MailMessage, TeamRecord, TeamStep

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
