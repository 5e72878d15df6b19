"""Running a subagent for a task call."""

import trio

from ..conversation.turn import Turn
from ..permissions.roles import Role
from ..tools.base import Result, ToolContext
from .limiter import seats_for
from .registry import SubagentSpec
from .reports import for_the_model
from .run import SubagentRun


async def delegate(
    call: ToolContext, role: Role, prompt: str, *, is_read_only: bool, is_isolated: bool
) -> Result:
    parent = call.session
    shares_files = not (is_read_only or is_isolated)
    order = SubagentSpec(
        role=role,
        prompt=prompt,
        errand="research" if is_read_only else None,
        is_isolated=is_isolated,
        call_id=None if parent.helper else call.id,
        before_a_change=call.before_a_change if shares_files else None,
    )
    # What it changes in its parent's files is part of that turn, for undo and for the checks.
    tally = Turn(turn=call.tally.turn, task=call.tally.task)
    tally.unchecked = call.tally.unchecked if shares_files else []
    seats = await seats_for(parent)
    assignment = SubagentRun(parent, order, tally)
    try:
        report = await assignment.run(seats)
    except trio.Cancelled:
        call.output = call.new_capture(call.max_bytes)
        call.output.feed(for_the_model(assignment.report, is_isolated).encode(), final=True)
        raise
    if not is_read_only or parent.settings_in_force.permission == "readonly":
        call.tally.denials += tally.denials  # Otherwise it was only held to its own terms.
    return Result(for_the_model(report, is_isolated), failed=report.status != "done")
