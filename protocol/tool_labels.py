"""What people call each tool. Models, rules and `--json` use the tool's own name."""

_MCP = "mcp__"
# Any other tool's label is its name in plain words, such as "Start server".
_LABELS = {
    "read_file": "Read",
    "read_many_files": "Read",
    "write_file": "Write",
    "edit_file": "Edit",
    "multi_edit": "Edit",
    "apply_patch": "Patch",
    "move_path": "Move",
    "remove_path": "Delete",
    "create_dir": "Create folder",
    "list_dir": "List",
    "run_command": "Run",
    "shell": "Run",
    "check_work": "Check",
    "grep_files": "Search",
    "find_files": "Find",
    "todo_write": "Checklist",
    "task": "Subagent",
    "message_helper": "Message to subagent",
    "load_skill": "Skill",
    "question": "Ask",
    "exit_plan": "Plan",
    "fetch_url": "Fetch",
    "headless_browser": "Browse",
    "screenshot_url": "Screenshot",
    "wait_for_url": "Wait for",
    "web_search": "Search the web",
    "save_memory": "Remember",
    "mcp_resource": "MCP resource",
}
_NOUNS = {
    "Run": "command",
    "Read": "read",
    "Write": "write",
    "Edit": "edit",
    "Patch": "patch",
    "Move": "move",
    "Delete": "deletion",
    "List": "listing",
    "Check": "check",
    "Search": "search",
    "Find": "search",
    "Fetch": "fetch",
}


def tool_label(name: str) -> str:
    if name.startswith(_MCP):
        return name.removeprefix(_MCP).replace("__", ": ", 1)
    return _LABELS.get(name) or name.replace("_", " ").capitalize()


def call_in_words(name: str) -> str:
    """As in "Allow this edit?"."""
    label = tool_label(name)
    return f"this {_NOUNS[label]}" if label in _NOUNS else f"“{label}”"
