"""Completing a team's task: the user's approval, an isolated teammate's branch, and the news."""

from ...protocol.events import Option, Question
from ...protocol.teams import Milestone
from ...protocol.text import headline
from ..errors import RefusedError, ToolError, UserError
from ..journal.team_entries import BoardTask
from ..subagents.registry import subagents_of
from ..tools.base import ToolContext, UserRefusedError
from .board import complete, own_task
from .team import Team

_CHOICES = (Option("y", "accept it"), Option("d", "send it back", "a reason may follow"))


async def complete_task(team: Team, call: ToolContext, name: str, number: int, summary: str) -> str:
    task = own_task(team.record, number, name)
    subagent = subagents_of(team.agent).running.get(call.frontend.agent_name)
    if task.requires_approval:
        await _seek_approval(call, name, task, summary)
    if subagent and subagent.isolation:
        try:
            work = await subagent.isolation.hand_over(f"task-{number}", task.title)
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
    if call.frontend.attendance == "nobody":
        raise RefusedError(
            f"Task #{task.id} needs the user's approval, and nobody is here to give it. The user can resume "
            "the team in a terminal."
        )
    title = f"[{name}] has finished task #{task.id}: {headline(task.title)}. Accept it?"
    await call.hooks.notify("permission_prompt", title)
    question = Question(
        "approval", title, _CHOICES, call_id=call.id, subject=summary, agent=call.frontend.agent_name
    )
    if (answer := await call.frontend.ask(question)).key != "y":
        raise (UserRefusedError if answer.text else RefusedError)(
            f"The user has not accepted task #{task.id}, which stays yours. {answer.text}".strip()
        )
