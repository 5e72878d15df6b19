"""Workflows: tasks that run in the background of a session, once after a delay or again and again."""

import contextlib
import time

import trio

from ...protocol.events import Error
from ...protocol.interaction import Info
from ...protocol.text import headline, one_line, valid_text
from ..agent.state import Agent
from ..conversation.turn import Turn
from ..errors import describe
from ..journal.export import as_markdown
from ..permissions.roles import ENGINEER
from ..tools.approval_prompt import REMEDY
from .registry import SubagentSpec, Workflow, subagents_of
from .run import SubagentRun

_MAX_FAILURES = 3
_HINT = "/permissions sandboxed lets a workflow make changes."
_MAX_LOG_BYTES = 8 * 2**20


def start_workflow(agent: Agent, task: str, seconds: float, *, repeats: bool) -> Workflow:
    number = max((one.number for one in subagents_of(agent).workflows), default=0) + 1
    while (log := agent.config.home / "workflows" / f"{agent.journal.header.id}-{number}.md").exists():
        number += 1  # It was used before a resume.
    workflow = Workflow(number, task, seconds, repeats, log, due_at=time.time() + (0 if repeats else seconds))
    subagents_of(agent).workflows.append(workflow)
    agent.executor.nursery.start_soon(_live, agent, workflow)
    return workflow


async def _live(agent: Agent, workflow: Workflow) -> None:
    fault = None
    try:
        with workflow.scope:
            fault = await _run_while_wanted(agent, workflow)
    except Exception as error:  # Whatever went wrong, the session goes on.
        workflow.state, fault = "failed", valid_text(describe(error))
    if workflow.is_pending:
        workflow.state = "cancelled"
    words = f"workflow #{workflow.number} {workflow.state}"
    await agent.frontend.emit(Error(f"{words}: {fault}") if fault else Info(words))
    await agent.frontend.publish_status()


async def _run_while_wanted(agent: Agent, workflow: Workflow) -> str | None:
    """Gives why it has ended, unless that is as it should be."""
    failures = 0
    while True:
        await trio.sleep(max(workflow.due_at - time.time(), 0))
        run = await _run_once(agent, workflow)
        outcome = run.turn.outcome(run.ending)
        failures = failures + 1 if outcome != "success" else 0
        if outcome == "interrupted":
            return None
        if run.turn.denials:
            workflow.state = "blocked"
            reason = one_line(run.turn.denials[0].reason.partition(REMEDY)[0])
            return reason if agent.settings.permission in ("sandboxed", "auto") else f"{reason} {_HINT}"
        if failures and (not workflow.repeats or failures == _MAX_FAILURES or outcome == "budget_stop"):
            workflow.state = "failed"
            complaint = run.turn.complaint("done") if run.ending == "done" else None
            return complaint or run.report.summary.partition("\n")[0]
        if not workflow.repeats:
            workflow.state = "done"
            return None
        workflow.state, workflow.due_at = "waiting", time.time() + workflow.seconds


async def _run_once(agent: Agent, workflow: Workflow) -> SubagentRun:
    spec = SubagentSpec(
        role=ENGINEER,
        title=f"workflow-{workflow.number}-run",
        prompt=workflow.task,
        is_checked=True,
        is_background=True,
        is_unattended=True,
    )
    limiter = subagents_of(agent).workflow_limiter
    limiter.total_tokens = agent.settings.max_concurrent_workflows
    async with limiter:
        workflow.state, workflow.runs = "running", workflow.runs + 1
        run = SubagentRun(
            agent,
            spec,
            Turn(began_at=time.time(), task=headline(f"workflow #{workflow.number}: {workflow.task}", 60)),
        )
        workflow.latest = run.subagent.name
        try:
            await run.run(trio.CapacityLimiter(1))
        finally:
            workflow.result = headline(run.report.summary, 1000)
            _log(workflow, run)
    return run


def _log(workflow: Workflow, run: SubagentRun) -> None:
    agent = run.subagent.opened
    text = as_markdown(agent.journal.saved) if agent else ""
    ending = "" if run.ending == "done" else f"\n{run.report.summary}\n"
    with contextlib.suppress(OSError):  # Its journal has the same.
        workflow.log.parent.mkdir(mode=0o700, exist_ok=True)
        if workflow.log.exists() and workflow.log.stat().st_size > _MAX_LOG_BYTES:
            workflow.log.replace(workflow.log.with_suffix(".old.md"))
        with workflow.log.open("a", encoding="utf-8") as log:
            log.write(run.subagent.parent.conversation.redactor.text(f"{text}{ending}\n"))
