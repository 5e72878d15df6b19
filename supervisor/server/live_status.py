"""A live session's status, for `bosun ps` and whoever else follows it."""

import os
from pathlib import Path

from msgspec.structs import replace

from ...protocol.events import Question, TurnEnded
from ...protocol.live import LiveStatus, State
from ...protocol.text import headline, valid_text
from ..agent.background_jobs import turn_for_ended_jobs
from ..agent.state import Agent
from ..git.client import find_repository
from ..journal.summary import summarise
from .control import SessionControl


def live_status(control: SessionControl) -> LiveStatus:
    backlog, progress, agent = control.hub.backlog, control.hub.progress, control.agent
    assert backlog.session, "nothing listens before a session has started"
    cwd, state = backlog.session.cwd, state_of(control)
    repository = find_repository(agent.workspace.root if agent else Path(cwd))
    ledger = agent.conversation.ledger if agent else None
    ports = agent.executor.sandbox.brokers.ports_for(agent.workspace).forwarded if agent else {}
    result, error = _without_servers(progress.result, agent), progress.error
    if result and state == "idle":
        result, error = result.as_last(error)
    status = LiveStatus(
        session_id=backlog.session.session_id,
        name=_name(agent) if agent else "",
        cwd=cwd,
        project=valid_text(str(repository.main_checkout)) if repository else cwd,
        branch=repository.read_branch() if repository else None,
        pid=os.getpid(),
        started_at=control.started_at,
        state=state,
        since=backlog.since,
        activity=(progress.activity or headline(", ".join(_awaited(control)))) if state != "idle" else "",
        is_busy=control.is_busy,
        is_detached=control.is_detached,
        cost_usd=ledger.cost(ledger.charges) if ledger else None,
        ports=tuple(sorted(ports.items())),
        question=backlog.question and _in_short(backlog.question),
        check=progress.check,
        result=result,
        error=error,
        last_turn=result if progress.last_turn is progress.result else progress.last_turn,
        command_error=progress.command_error,
        worktree=backlog.session.branch and backlog.session.branch.partition("/")[2],
        changed_lines=progress.changed_lines,
    )
    return control.frontend.redactor.value(status)


def state_of(control: SessionControl) -> State:
    backlog = control.hub.backlog
    if backlog.question:
        return "needs_input"
    return "working" if control.is_busy or _awaited(control) else "idle"


def _awaited(control: SessionControl) -> list[str]:
    """The helpers at work, and the jobs whose end will start a turn. A server is none of those."""
    backlog, agent = control.hub.backlog, control.agent
    resting = {one.name for one in backlog.team.members if not one.is_moving} if backlog.team else ()
    names = [name for name in backlog.helpers if name not in resting]
    if agent:
        jobs = (job for job in agent.executor.background.awaited if job.will_wake)
        names += (job.name for job in jobs if job.name not in names)
        names += filter(None, [turn_for_ended_jobs(agent)])
    return names


def _without_servers(end: TurnEnded | None, agent: Agent | None) -> TurnEnded | None:
    """A command that has begun to listen since the turn ended owes no result any more."""
    if not (end and end.awaits and agent):
        return end
    running = {job.name for job in agent.executor.background.running}
    return replace(end, awaits=tuple(name for name in end.awaits if name not in running))


def _name(agent: Agent) -> str:
    return summarise(agent.journal.saved).title or headline("".join(agent.conversation.inbox.prompts[:1]))


def _in_short(question: Question) -> Question:
    return replace(question, diffs=(), default=None if question.kind == "secret" else question.default)
