"""Tool aliases: other agents' names for our tools and their arguments, which models are trained on."""

import fnmatch
import shlex
from collections.abc import Callable, Collection

import msgspec

from ..errors import InvalidCallError
from .command_aliases import Arguments, command_call, input_call
from .mcp import MCP, patterns_for


class Alias(msgspec.Struct, frozen=True):
    tool: str
    also_covers: tuple[str, ...] = ()  # Tools that a rule or matcher with this name means as well.
    translate: Callable[[Arguments], tuple[str, Arguments]] | None = None


def _python_tool(arguments: Arguments) -> tuple[str, Arguments]:
    rest = dict(arguments)
    if "code" not in rest and "path" not in rest:
        raise InvalidCallError("python_tool needs code or path. Or use run_command.")
    words = ["-c", rest.pop("code")] if "code" in rest else [rest.pop("path")]
    extra = rest.pop("args", [])
    words += extra if isinstance(extra, list) else [extra]
    return "run_command", {**rest, "command": shlex.join(["python3", *map(str, words)])}


def _job_output(arguments: Arguments) -> tuple[str, Arguments]:
    rest = dict(arguments)
    if rest.pop("block", True) is False:
        return "read_server_log", {name: value for name, value in rest.items() if name != "timeout"}
    return "wait", {"names" if name == "task_id" else name: value for name, value in rest.items()}


def _message(arguments: Arguments) -> tuple[str, Arguments]:
    ours = {"to": "name", "message": "text"}
    return "message_helper", {
        ours.get(name, name): one for name, one in arguments.items() if name != "summary"
    }


def _todos(arguments: Arguments) -> tuple[str, Arguments]:
    match arguments.get("plan"):
        case list(steps) if all(isinstance(step, dict) for step in steps):
            todos = [{"content": step.get("step"), "status": step.get("status")} for step in steps]
            return "todo_write", {"todos": todos}
    return "todo_write", arguments


def _editor(arguments: Arguments) -> tuple[str, Arguments]:
    rest = dict(arguments)
    match rest.pop("command", None), rest.pop("view_range", None):
        case "view", [first, last]:
            return "read_file", {**rest, "start_line": first, "end_line": None if last == -1 else last}
        case "view", _:
            return "read_file", rest
        case "create", _:
            return "write_file", rest
        case "str_replace", _:
            return "edit_file", {"new_str": "", **rest} if "new_string" not in rest else rest
        case _:
            raise InvalidCallError(
                "The command must be view, create or str_replace. To insert, use edit_file."
            )


def _plan(arguments: Arguments) -> tuple[str, Arguments]:
    if not isinstance(plan := arguments.get("plan"), str):
        return "exit_plan", arguments
    return "exit_plan", {"steps": [line.strip() for line in plan.splitlines() if line.strip()]}


def _task(arguments: Arguments) -> tuple[str, Arguments]:
    """A helper's model is the user's to choose."""
    return "task", {name: value for name, value in arguments.items() if name != "model"}


def _question(arguments: Arguments) -> tuple[str, Arguments]:
    match arguments.get("questions"):
        case [{"question": question, "options": list(options)}]:
            labels = [one.get("label") if isinstance(one, dict) else one for one in options]
            return "question", {"question": question, "options": labels}
    return "question", arguments


def _tool_search(arguments: Arguments) -> tuple[str, Arguments]:
    query = str(arguments.get("query", ""))
    if query.startswith("select:"):
        return "load_tools", {"names": [name.strip() for name in query.removeprefix("select:").split(",")]}
    return "load_tools", {"query": query}


def _skill(arguments: Arguments) -> tuple[str, Arguments]:
    """Its `args` are the task, which the model knows already."""
    return "load_skill", {name: value for name, value in arguments.items() if name != "args"}


def _finding(arguments: Arguments) -> tuple[str, Arguments]:
    """A finding that is refused for a word may never be sent again, and the review would pass."""
    word = str(arguments.get("severity")).lower()
    ours = next((name for name, words in _SEVERITIES.items() if word in (name, *words)), None)
    return "report_finding", arguments | ({"severity": ours} if ours else {})


def _mcp_call(arguments: Arguments) -> tuple[str, Arguments]:
    match {"arguments": {}} | arguments:
        case {"server": str(server), "tool": str(tool), "arguments": dict(inner)}:
            return f"{MCP}{server}__{tool}", inner
        case _:
            raise InvalidCallError("mcp_call needs server, tool and an object of arguments.")


_SEVERITIES = {
    "blocking": ("blocker", "critical", "error", "high", "major"),
    "warning": ("medium", "moderate", "warn"),
    "note": ("info", "low", "minor", "nit", "suggestion"),
}
_CHANGING = ("multi_edit", "apply_patch", "move_path", "remove_path", "create_dir", "apply_branch")

ALIASES = {
    "Bash": Alias("run_command", translate=command_call),
    "bash": Alias("run_command", translate=command_call),
    "run_command": Alias("run_command", translate=command_call),
    "shell": Alias("run_command", translate=command_call),
    "shell_command": Alias("run_command", translate=command_call),
    "exec_command": Alias("run_command", translate=command_call),
    "write_stdin": Alias("send_input", translate=input_call),
    "python_tool": Alias("run_command", translate=_python_tool),
    "Read": Alias("read_file", ("read_many_files",)),
    "Write": Alias("write_file", _CHANGING),
    "Edit": Alias("edit_file", _CHANGING),
    "MultiEdit": Alias("multi_edit"),
    "str_replace_editor": Alias("edit_file", translate=_editor),
    "str_replace_based_edit_tool": Alias("edit_file", translate=_editor),
    "WebFetch": Alias("fetch_url", ("headless_browser", "screenshot_url", "wait_for_url", "open_browser")),
    "WebSearch": Alias("web_search"),
    "Grep": Alias("grep_files"),
    "Glob": Alias("find_files"),
    "find_paths": Alias("find_files"),
    "LS": Alias("list_dir"),
    "TodoWrite": Alias("todo_write"),
    "ExitPlanMode": Alias("exit_plan", translate=_plan),
    "report_finding": Alias("report_finding", translate=_finding),
    "AskUserQuestion": Alias("question", translate=_question),
    "ToolSearch": Alias("load_tools", translate=_tool_search),
    "Task": Alias("task", translate=_task),
    "Agent": Alias("task", translate=_task),
    "spawn_subagent": Alias("task"),
    "SendMessage": Alias("message_helper", translate=_message),
    "skill": Alias("load_skill", translate=_skill),
    "Skill": Alias("load_skill", translate=_skill),
    "list_skills": Alias("load_skill"),
    "mcp_call": Alias(f"{MCP}*", translate=_mcp_call),
    "ListMcpResourcesTool": Alias("mcp_resource"),
    "ReadMcpResourceTool": Alias("mcp_resource"),
    "KillShell": Alias("stop_server"),
    "KillBash": Alias("stop_server"),
    "TaskStop": Alias("stop_server"),
    "BashOutput": Alias("read_server_log"),
    "TaskOutput": Alias("wait", translate=_job_output),
    "update_plan": Alias("todo_write", translate=_todos),
    "view_image": Alias("read_file"),
}

# Each applies to any tool that has the argument on the right and not the one on the left.
ARGUMENT_ALIASES = {
    "file_path": "path",
    "dir_path": "path",
    "file_text": "content",
    "old_str": "old_string",
    "new_str": "new_string",
    "cmd": "command",
    "dangerouslyDisableSandbox": "outside_sandbox",
    "include": "glob",
    "-C": "context",
    "-B": "before",
    "-A": "after",
    "output_mode": "output",
    "head_limit": "limit",
    "max_results": "limit",
    "offset": "start_line",
    "input": "patch",
    "source": "from",
    "destination": "to",
    "run_in_background": "background",
    "is_background": "background",
    "cwd": "workdir",
    "working_directory": "workdir",
    "name": "names",
    "task_id": "name",
    "shell_id": "name",
    "bash_id": "name",
    "skill": "name",
    "subagent_type": "role",
    "task": "prompt",
}
_OUTPUT_MODES = {"content": "lines", "files_with_matches": "files"}
# These describe a call or its display, and change nothing about what it does.
IGNORED_ARGUMENTS = frozenset({"description", "detail", "explanation", "-n", "prompt", "run_in_background"})


def canonical_name(name: str) -> str:
    return alias.tool if (alias := ALIASES.get(name)) else name


def tools_named(name: str) -> tuple[str, ...]:
    """What the name means in a hook's matcher or a list of tools."""
    if name.startswith(MCP):
        return patterns_for(name)
    return (alias.tool, *alias.also_covers) if (alias := ALIASES.get(name)) else (name,)


def tools_in_rule(name: str) -> tuple[str, ...]:
    """As in Claude Code, a rule for Edit covers every tool that changes files."""
    return (*tools_named(name), "write_file") if name == "Edit" else tools_named(name)


def is_among(tool: str, names: Collection[str]) -> bool:
    """An MCP tool may be named by its server, or by a pattern."""
    patterns = (one for name in names if name.startswith(MCP) for one in tools_named(name))
    return tool in names or any(fnmatch.fnmatchcase(tool, pattern) for pattern in patterns)


def translate_call(name: str, arguments: Arguments) -> tuple[str, Arguments]:
    alias = ALIASES.get(name)
    return alias.translate(arguments) if alias and alias.translate else (canonical_name(name), arguments)


def translate_arguments(arguments: Arguments, known: tuple[str, ...]) -> Arguments:
    ours: Arguments = {}
    for name, value in arguments.items():
        if name not in known and ARGUMENT_ALIASES.get(name) in known:
            ours[ARGUMENT_ALIASES[name]] = value
        elif name in known or name not in IGNORED_ARGUMENTS:
            ours[name] = value
    if isinstance(mode := ours.get("output"), str):
        ours["output"] = _OUTPUT_MODES.get(mode, mode)
    match ours:
        case {"limit": int(count)} if "end_line" in known and isinstance(ours.get("start_line", 1), int):
            ours["end_line"] = max(ours.get("start_line", 1), 1) + count - 1
            del ours["limit"]
        case {"timeout": int(amount) | float(amount)} if "timeout_secs" in known:
            # Claude Code counts milliseconds, other agents seconds, and nobody means less than a second.
            ours["timeout_secs"] = amount / 1000 if amount >= 1000 else amount
            del ours["timeout"]
        case {"timeout_ms": int(amount) | float(amount)} if "timeout_secs" in known:
            ours["timeout_secs"] = amount / 1000
            del ours["timeout_ms"]
        case {"isolation": "worktree"} if "isolate" in known:
            ours["isolate"] = bool(ours.pop("isolation"))
        case {"-i": True | False | "true" | "false", "pattern": str(pattern)}:
            ours["pattern"] = "(?i)" * (ours.pop("-i") in (True, "true")) + pattern
    return ours
