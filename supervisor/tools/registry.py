"""The tool registry: finding a tool's class by name, and whether an agent may call it."""

import importlib
from collections.abc import Iterable, Mapping

from ..errors import InvalidCallError, RefusedError, did_you_mean
from ..remedies import SWITCH_AGENT
from ..tool_names.aliases import canonical_name
from ..tool_names.builtin import FROM_THE_START, LOADER, ON_DEMAND, TOOL_ROWS, ToolRow
from .base import Tool, ToolContext


def load_registry(from_plugins: Iterable[type[Tool]]) -> dict[str, type[Tool]]:
    """Every row of the table in `tool_names/builtin.py`, in its order."""
    given = {tool.tool_name(): tool for tool in from_plugins}
    return {name: _built_in(row) if row.module else given[name] for name, row in TOOL_ROWS.items()}


def _built_in(row: ToolRow) -> type[Tool]:
    module = importlib.import_module(f".builtin.{row.module}", __package__)
    return getattr(module, row.name.title().replace("_", ""))


def find_tool(tools: Mapping[str, type[Tool]], name: str) -> type[Tool]:
    """Any tool can be called, offered or not."""
    if tool := tools.get(canonical_name(name)):
        return tool
    if name == "NotebookEdit":  # No alias: it counts cells from 0, so a guess could overwrite the wrong one.
        raise InvalidCallError(
            "Edit a notebook with edit_file, by the text of its cells as read_file shows it."
        )
    usual = ", ".join(row.name for row in (*FROM_THE_START, LOADER, *ON_DEMAND))
    raise InvalidCallError(f"No tool is called {name!r}.{did_you_mean(name, tools)} Tools: {usual}.")


def may_call(call: ToolContext, name: str) -> bool:
    tool = call.tools.get(name)
    return tool.is_allowed(call) if tool else call.permissions.allows_tool(name)


def require_permitted(call: ToolContext, name: str) -> None:
    if may_call(call, name):
        return
    if call.permissions.parent:
        raise InvalidCallError(f"As this subagent, you do not have {name}. Use the tools in your list.")
    advice = call.frontend.audience.advise(SWITCH_AGENT)
    raise RefusedError(f"The agent {call.permissions.role.name} does not have {name}. {advice}")
