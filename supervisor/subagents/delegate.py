"""Running a subagent for a task call."""

import trio

from ..agent.state import caller_of
from ..conversation.turn import Turn
from ..permissions.roles import Role
from ..tools.base import Result, ToolContext
from .limiter import limiter_for
from .registry import SubagentSpec
from .reports import for_the_model
from .run import SubagentRun


async def delegate(
    call: ToolContext, role: Role, prompt: str, *, is_read_only: bool, is_isolated: bool
) -> Result:
    parent = caller_of(call)
    shares_files = not (is_read_only or is_isolated)
    spec = SubagentSpec(
        role=role,
        prompt=prompt,
        turn_mode="research" if is_read_only else None,
        is_isolated=is_isolated,
        call_id=None if parent.parent else call.id,
        before_change=call.before_change if shares_files else None,
    )
    # What it changes in its parent's files is part of that turn, for undo and for the checks.
    turn = Turn(began_at=call.turn.began_at, task=call.turn.task)
    turn.unchecked = call.turn.unchecked if shares_files else []
    limiter = await limiter_for(parent)
    run = SubagentRun(parent, spec, turn)
    try:
        report = await run.run(limiter)
    except trio.Cancelled:
        output = call.output.follow(call.conversation.new_capture(call.max_bytes))
        output.feed(for_the_model(run.report, call.frontend.audience, is_isolated).encode(), final=True)
        raise
    if not is_read_only or parent.permissions.is_read_only:
        call.turn.denials += turn.denials  # Otherwise it was only held to its own terms.
    return Result(for_the_model(report, call.frontend.audience, is_isolated), failed=report.status != "done")
