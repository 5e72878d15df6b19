"""Completing a task: the person's approval, an isolated teammate's branch, and the news."""

from ...protocol.events import Option, Question
from ...protocol.teams import Milestone
from ...protocol.text import headline
from ..errors import RefusedError, ToolError, UserError
from ..extensions.hooks.firing import notify
from ..tools.base import Call
from . import board
from .record import BoardTask
from .team import Team

_CHOICES = (Option("y", "accept it"), Option("d", "send it back", "a reason may follow"))


async def complete(team: Team, call: Call, name: str, number: int, summary: str) -> str:
    task, helper = board.own_task(team.record, number, name), call.session.helper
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
    team.commit(board.complete(team.record, number, name, summary))
    team.idle_letters = 0
    if mate := team.mates.get(name):
        mate.passed.clear()
        mate.give_way()
    await team.announce(Milestone("done", f"[{name}] task #{number} done: {task.title}"))
    return f"Task #{number} is done."


async def _seek_approval(call: Call, name: str, task: BoardTask, summary: str) -> None:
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
