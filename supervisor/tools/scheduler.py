"""Scheduling the tool calls of one reply. Neighbours that only read run together, the others in order."""

import contextlib
import itertools
from collections.abc import Sequence

import trio

from ...protocol.conversation import ToolCall, ToolResult
from ..errors import InvalidCallError, RefusedError, ToolError
from ..permissions.types import Effects
from ..workspace.paths import Paths, Workspace
from .base import Tool, ToolContext
from .builtin.mcp import McpCall
from .parsing import parse_call
from .pipeline import run_tool_call
from .registry import require_permitted
from .report import NOT_RUN, ParsedCall

_MAX_AT_ONCE = 8


async def run_calls(calls: Sequence[ToolCall], context: ToolContext) -> bool:
    """True if a call ends the turn."""
    context.turn.unrun_call = None
    waiting = {call.id: _parse(call, context) for call in calls}
    limiter, ends_turn = trio.CapacityLimiter(_MAX_AT_ONCE), False

    async def take(parsed: ParsedCall) -> None:
        nonlocal ends_turn
        # Subagents have a limit of their own.
        async with contextlib.nullcontext() if _foreseen(parsed, context.workspace).role else limiter:
            del waiting[parsed.written.id]
            _, is_last = await run_tool_call(parsed, context.for_call(parsed.written.id, one_of=len(calls)))
            ends_turn |= is_last

    def only_reads(parsed: ParsedCall) -> bool:
        effects = _foreseen(parsed, context.workspace)
        return effects.only_reads and not effects.changes_session

    try:
        await context.conversation.secret_scanner.scan_if_stale(context.workspace.folders)
        for together, group in itertools.groupby(list(waiting.values()), only_reads):
            neighbours = list(group)
            if together and len(neighbours) > 1:
                async with trio.open_nursery() as nursery:
                    for parsed in neighbours:
                        nursery.start_soon(take, parsed)
                        await trio.lowlevel.checkpoint()  # Otherwise trio may start them backwards.
            else:
                for parsed in neighbours:
                    await take(parsed)
    except* trio.Cancelled:
        for call_id in waiting:
            context.journal.append(ToolResult(call_id, NOT_RUN, "interrupted"))
        raise
    return ends_turn


async def run_internal(tool: Tool, context: ToolContext, remark: str = "") -> ToolResult:
    """It stays out of the conversation: some providers refuse a call that their model has not signed."""
    call = context.for_call()
    await call.conversation.secret_scanner.scan_if_stale(call.workspace.folders)
    result, _ = await run_tool_call(ParsedCall(ToolCall(call.id, "", ""), tool, remark), call)
    return result


def _parse(call: ToolCall, context: ToolContext) -> ParsedCall:
    try:
        tool = parse_call(call, context.tools)
        if not isinstance(tool, McpCall):  # Its name is not settled until its server has connected.
            require_permitted(context, tool.own_name())
        return ParsedCall(call, tool.completed(context))
    except (InvalidCallError, RefusedError) as error:
        return ParsedCall(call, error)


def _foreseen(parsed: ParsedCall, workspace: Workspace) -> Effects:
    try:
        return parsed.valid_tool().effects(Paths(workspace))
    except ToolError:
        return Effects(changes_session=True)
