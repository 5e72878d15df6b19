"""The report on a subagent that has ended, for the user and for its parent's model."""

from msgspec.structs import replace

from ...protocol.conversation import Assistant, ToolResult
from ...protocol.events import HelperEnded
from ...protocol.text import counted, headline
from ...protocol.tool_labels import tool_label
from ..agent.state import Agent
from ..conversation.turn import Ending, Turn
from ..remedies import TAKE_BRANCH, Audience
from ..tools.replay import replayed_start
from .registry import Subagent

STEPS_HEADING = "What it had done:"

_LAST_STEPS = 20
_SHORT_OF = {
    "interrupted": "It was stopped before it had finished.",
    "budget": "It was stopped at the session's budget.",
    "step_limit": "It used all its steps (max_steps).",
}


def report_of(
    subagent: Subagent, turn: Turn, ending: Ending, fault: str | None, seconds: float
) -> HelperEnded:
    agent, spec, isolation = subagent.opened, subagent.spec, subagent.isolation
    falls_short = spec.is_checked and (turn.falls_short or bool(turn.shortfall))
    if ending == "done":
        summary = [turn.complaint(ending) if falls_short else None, turn.answer]
    else:
        reason = (
            subagent.parent.frontend.audience.worded(fault or "")
            or _SHORT_OF.get(ending)
            or turn.complaint(ending)
        )
        summary = [reason, _what_it_did(agent) if agent else None]
    report = HelperEnded(
        subagent.name,
        "\n".join(filter(None, [*summary, *([isolation.mishap, *isolation.remarks] if isolation else [])])),
        status="stopped" if ending == "interrupted" else "done" if ending == "done" else "failed",
        task=headline(spec.prompt, 200),
        call_id=spec.call_id,
        steps=turn.requests,
        seconds=round(seconds, 3),
        cost_usd=agent.conversation.ledger.cost(agent.journal.history.charges) if agent else 0,
    )
    if (isolation and isolation.mishap) or (
        ending == "done" and (falls_short or ((spec.is_unattended or spec.is_interactive) and turn.denials))
    ):
        report = replace(report, status="failed")
    if work := isolation and isolation.work:
        return replace(
            report, branch=work.branch, added=work.added, removed=work.removed, git_command=work.git_command
        )
    return report


def for_the_model(report: HelperEnded, audience: Audience, is_isolated: bool) -> str:
    lines = [report.summary if report.status == "done" else f"{report.name} did not finish. {report.summary}"]
    if report.branch:
        taking = audience.advise(TAKE_BRANCH, branch=report.branch, git_command=report.git_command or "")
        lines.append(
            f"[Its work (+{report.added} -{report.removed}) is on the branch {report.branch}, not in your "
            f'files. To bring it in, call apply_branch(branch="{report.branch}"). The user can do so with '
            f"{taking}]"
        )
    elif is_isolated and report.status == "done":
        lines.append("[It changed nothing in its worktree, so there is no branch.]")
    return "\n".join(lines)


def _what_it_did(agent: Agent) -> str | None:
    messages = agent.journal.history.messages
    statuses = {one.call_id: one.status for one in messages if isinstance(one, ToolResult)}
    steps: list[str] = []
    for reply in (one for one in messages if isinstance(one, Assistant)):
        if reply.text.strip():
            steps.append(f"- said: {headline(reply.text, 400)}")
        for call in reply.calls:
            started, status = replayed_start(call, None, agent.session.tools), statuses.get(call.id)
            words = headline(f"{tool_label(started.name)} {started.subject}", 160)
            steps.append(f"- {words}" + f" ({status or 'interrupted'})" * (status != "ok"))
    earlier = [f"- {counted(len(steps) - _LAST_STEPS, 'earlier step')}"] if len(steps) > _LAST_STEPS else []
    return "\n".join([STEPS_HEADING, *earlier, *steps[-_LAST_STEPS:]]) if steps else None
