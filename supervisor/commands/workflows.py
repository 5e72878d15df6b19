"""The commands on background workflows: /schedule, /loop and /workflows."""

import re
import time

from ...protocol.events import Option
from ...protocol.interaction import Info, Table
from ...protocol.text import counted, headline, valid_text
from ..agent.state import Agent
from ..errors import UsageError
from ..subagents.registry import Workflow, subagents_of
from ..teams.state import running_team
from .parse import as_command
from .subagents import show_transcript

_UNITS = {"d": 86_400, "h": 3600, "m": 60, "s": 1}
_MAX_SECONDS = 7 * 86_400
_MAX_PENDING = 32


async def schedule(agent: Agent, argument: str) -> None:
    """Run a task once in the background, after a delay such as 5s, 2m or 1h."""
    await _start(agent, argument, "/schedule <delay> <task>, as in: /schedule 10m run the slow tests", False)


async def loop(agent: Agent, argument: str) -> None:
    """Run a task in the background now, and again at an interval after each run."""
    await _start(agent, argument, "/loop <interval> <task>, as in: /loop 5m check the build log", True)


async def workflows(agent: Agent, argument: str) -> None:
    """List the scheduled tasks, show one's latest run, or cancel one."""
    known = {str(one.number): one for one in subagents_of(agent).workflows}
    if not known:
        await agent.frontend.emit(Info("There are no workflows. /schedule and /loop start them."))
        return
    if not argument:
        rows = tuple((f"#{one.number}", _state(one), headline(one.task)) for one in known.values())
        await agent.frontend.emit(Table("Workflows (i<id> shows the latest run, c<id> cancels)", rows))
        return
    if not (found := re.fullmatch(r"(i|log|c|cancel)\s*#?(\d+)", argument)) or found[2] not in known:
        raise UsageError(f"Give i<id> for a log, or c<id> to cancel. The ids are {', '.join(known)}.")
    workflow = known[found[2]]
    if found[1] in ("i", "log"):
        await _show_log(agent, workflow)
    elif workflow.is_pending:
        workflow.scope.cancel()
    else:
        await agent.frontend.emit(Info(f"workflow #{workflow.number} has already ended."))


async def may_close(agent: Agent) -> bool:
    """Workflows and helpers end with their session, so the user is asked first."""
    helpers = agent.executor.background.helpers
    pending = {"workflow": len(subagents_of(agent).pending_workflows), "subagent": len(helpers)}
    if not (words := [counted(number, noun) for noun, number in pending.items() if number]):
        return True
    title = f"{' and '.join(words)} would be cancelled. Leave this session?"
    return await agent.frontend.choose(title, Option("y", "leave"), Option("n", "stay"), default="n") == "y"


def require_none_running(agent: Agent, command: str) -> None:
    if (team := running_team(agent)) and not team.is_quiet:
        raise UsageError(f"/{command} has to wait for the team. Esc stops and pauses it.")
    for helper in agent.executor.background.helpers:
        if helper.shares_files:
            raise UsageError(
                f"/{command} has to wait for {helper.name}. /helpers stop {helper.name} ends it."
            )
    for workflow in subagents_of(agent).workflows:
        if workflow.state == "running":
            number = workflow.number
            raise UsageError(
                f"/{command} has to wait for workflow #{number}. /workflows c{number} cancels it."
            )


def seconds_in(word: str) -> float | None:
    if not re.fullmatch(r"(\d{1,9}(\.\d{1,3})?[dhms])+", word := word.lower(), re.ASCII):
        return None
    return sum(float(amount) * _UNITS[unit] for amount, unit in re.findall(r"([\d.]+)(\w)", word))


async def _start(agent: Agent, argument: str, usage: str, repeats: bool) -> None:
    from ..subagents.workflows import start_workflow

    if not argument:
        await agent.frontend.emit(Info(f"Usage: {usage}"))
        return
    word, *task = argument.split(maxsplit=1)
    if not task or (seconds := seconds_in(word)) is None:
        raise UsageError(f"Give a time, such as 5s, 2m or 1h30m, and then a task: {usage}")
    if (repeats and seconds < 1) or seconds > _MAX_SECONDS:
        raise UsageError("The time must be between 1s and 7d.")
    if as_command(task[0], True, agent.session.skills.has_command):
        raise UsageError("A workflow takes a task in words, not a command.")
    if agent.frontend.attendance != "present":
        raise UsageError(
            "A workflow ends with its session, so it needs a conversation. In a script, use cron."
        )
    if len(subagents_of(agent).pending_workflows) >= _MAX_PENDING:
        raise UsageError(f"There are {_MAX_PENDING} workflows already. /workflows cancels one.")
    await agent.hooks.require_accepted(task[0])
    workflow = start_workflow(agent, task[0], seconds, repeats=repeats)
    when = f"now, and {word} after each run" if repeats else f"in {word}"
    is_auto = agent.settings.permission == "auto"
    caveat = "" if is_auto else " Nobody is asked for approval, so what needs it is refused."
    await agent.frontend.emit(Info(f"workflow #{workflow.number} runs {when}.{caveat}"))


def _state(workflow: Workflow) -> str:
    wait_s = round(workflow.due_at - time.time())
    state = f"due in {_span(wait_s)}" if workflow.state == "waiting" and wait_s > 0 else workflow.state
    return state + f", every {_span(workflow.seconds)}, {counted(workflow.runs, 'run')}" * workflow.repeats


def _span(seconds: float) -> str:
    words = ""
    for unit, length in _UNITS.items():
        amount, seconds = divmod(seconds, length)
        words += f"{amount:.0f}{unit}" if amount else ""
    return words


async def _show_log(agent: Agent, workflow: Workflow) -> None:
    if not workflow.latest:
        await agent.frontend.emit(Info(f"workflow #{workflow.number} has not run yet."))
        return
    await show_transcript(agent, workflow.latest)
    await agent.frontend.emit(Info(valid_text(f"Each run that has ended is in {workflow.log}")))
