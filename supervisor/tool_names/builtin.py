"""The names of the built-in tools, for permission rules, hook matchers and agent files."""

from .aliases import canonical_name
from .mcp import MCP

TOOL_NAMES = (
    "read_file", "write_file", "edit_file", "run_command", "grep_files", "find_files", "todo_write",
    "task", "load_skill", "load_tools", "multi_edit", "apply_patch", "move_path", "remove_path",
    "create_dir", "list_dir", "read_many_files", "start_server", "read_server_log", "send_input",
    "stop_server", "wait_for_url", "screenshot_url", "headless_browser", "fetch_url", "web_search",
    "open_browser", "run_with_secrets", "check_work", "save_memory", "apply_branch", "scratchpad",
    "team_start", "question", "exit_plan", "report_finding", "report_verdict", "configure",
    "mcp_resource", "team_create_task", "team_claim_task", "team_complete_task", "team_send_message",
    "team_status", "team_spawn_teammate", "team_stop_teammate", "team_replace_teammate", "team_pause",
    "team_resume", "team_finish", "team_delegate", "finish",
)  # fmt: skip
READ_ONLY_TOOLS = (
    "read_file", "read_many_files", "list_dir", "grep_files", "find_files", "todo_write",
    "read_server_log", "fetch_url", "web_search", "wait_for_url", "headless_browser", "screenshot_url",
    "open_browser", "load_skill", "mcp_resource",
)  # fmt: skip


def is_tool(name: str) -> bool:
    return canonical_name(name) in TOOL_NAMES or canonical_name(name).startswith(MCP)
