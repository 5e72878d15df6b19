"""The events that show a call, both as it runs and when a session is reopened."""

from ...protocol.conversation import Side, ToolCall, ToolResult
from ...protocol.events import CallDenied, CallFinished, CallStarted
from ..errors import ToolError
from .base import Tool
from .parsing import arguments_as_written


def started_event(call: ToolCall, tool: Tool | ToolError, side: Side | None) -> CallStarted:
    """Under our own names where the call could be read, so that a script need not know the aliases."""
    if isinstance(tool, Tool):
        return CallStarted(call.id, tool.own_name(), tool.as_input(), tool.subject(), side)
    return CallStarted(call.id, call.name, arguments_as_written(call), "")


def ended_event(name: str, result: ToolResult) -> CallFinished | CallDenied:
    if result.status == "denied":
        return CallDenied(result.call_id, name, result.content)
    return CallFinished(
        result.call_id, name, result.content, result.is_error, round(result.seconds, 3), result.job
    )
