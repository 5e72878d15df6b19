"""The table of tools. A new tool is a module in `tools/builtin/` and a row here.

It is this far down because permission rules, hook matchers and agent files name tools too. The order of the
rows is the order in the model's list, which the provider's cache depends on.
"""

from typing import NamedTuple

from .aliases import canonical_name
from .mcp import MCP


class ToolRow(NamedTuple):
    name: str  # Its class has the same name, in CamelCase.
    module: str | None  # In `tools/builtin/`. None for one that needs its agent: bootstrap brings it.
    only_reads: bool = False  # The chat and pa agents have it, and a list of only such tools is read-only.


_SCREENSHOT_URL = ToolRow("screenshot_url", "web", only_reads=True)
_MESSAGE_HELPER = ToolRow("message_helper", None)
_WAIT = ToolRow("wait", "wait", only_reads=True)

FROM_THE_START = (
    ToolRow("read_file", "files", only_reads=True),
    ToolRow("write_file", "edit"),
    ToolRow("edit_file", "edit"),
    ToolRow("run_command", "shell"),
    ToolRow("grep_files", "search", only_reads=True),
    ToolRow("find_files", "search", only_reads=True),
    ToolRow("todo_write", "todo", only_reads=True),
    ToolRow("task", None),
    ToolRow("load_skill", "skills", only_reads=True),
)
LOADER = ToolRow("load_tools", "load_tools")
# The model sees their names, and gets their schemas from load_tools.
ON_DEMAND = (
    ToolRow("multi_edit", "edit"),
    ToolRow("apply_patch", "edit"),
    ToolRow("move_path", "files"),
    ToolRow("remove_path", "files"),
    ToolRow("create_dir", "files"),
    ToolRow("list_dir", "files", only_reads=True),
    ToolRow("read_many_files", "files", only_reads=True),
    _WAIT,
    ToolRow("start_server", "servers"),
    ToolRow("read_server_log", "servers", only_reads=True),
    ToolRow("send_input", "servers"),
    ToolRow("stop_server", "servers"),
    ToolRow("wait_for_url", "web", only_reads=True),
    _SCREENSHOT_URL,
    ToolRow("headless_browser", "web", only_reads=True),
    ToolRow("fetch_url", "web", only_reads=True),
    ToolRow("web_search", "web", only_reads=True),
    ToolRow("open_browser", "web", only_reads=True),
    ToolRow("run_with_secrets", "secrets"),
    ToolRow("check_work", "check_work"),
    ToolRow("save_memory", "memory"),
    ToolRow("apply_branch", None),
    _MESSAGE_HELPER,
    ToolRow("scratchpad", "memory"),
    ToolRow("team_start", None),
)
# Each joins the list once its class's `is_needed` says so.
WHEN_NEEDED = (
    ToolRow("question", "question"),
    ToolRow("exit_plan", "exit_plan"),
    _SCREENSHOT_URL,
    _WAIT,
    _MESSAGE_HELPER,
    ToolRow("report_finding", "findings"),
    ToolRow("report_verdict", "findings"),
    ToolRow("configure", None),
    ToolRow("mcp_resource", "mcp", only_reads=True),
    ToolRow("team_create_task", None),
    ToolRow("team_claim_task", None),
    ToolRow("team_complete_task", None),
    ToolRow("team_send_message", None),
    ToolRow("team_status", None),
    ToolRow("team_spawn_teammate", None),
    ToolRow("team_stop_teammate", None),
    ToolRow("team_replace_teammate", None),
    ToolRow("team_pause", None),
    ToolRow("team_resume", None),
    ToolRow("team_finish", None),
    ToolRow("team_delegate", None),
)
NEVER_OFFERED = (ToolRow("finish", "finish"),)

TOOL_ROWS = {row.name: row for row in (*FROM_THE_START, LOADER, *ON_DEMAND, *WHEN_NEEDED, *NEVER_OFFERED)}
TOOL_NAMES = tuple(TOOL_ROWS)
READ_ONLY_TOOLS = tuple(name for name, row in TOOL_ROWS.items() if row.only_reads)


def is_tool(name: str) -> bool:
    return canonical_name(name) in TOOL_ROWS or canonical_name(name).startswith(MCP)
