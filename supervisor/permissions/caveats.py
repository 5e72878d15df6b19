"""What an allow rule will not do, for the screens that ask a user to accept one."""

import re
from pathlib import Path

from ..settings.project import SETTINGS_FOLDERS
from ..settings.schema import GLOB_PREFIX
from ..tool_names.builtin import TOOL_NAMES
from ..tool_names.mcp import MCP
from ..workspace.credentials import is_named_like_a_secret
from .rules import OUTSIDE, rule_in

_NOWHERE = Path("/nonexistent")


def caveat_of(text: str) -> str:
    """Why this allow rule will not spare the question, if its own words show that."""
    if not (rule := rule_in(text, "allow", "", ("/",), is_users=False)):
        return ""
    pattern = rule.pattern or ""
    if OUTSIDE in rule.tools:
        return "no effect: only your own settings can allow leaving the sandbox"
    if rule.text.startswith(MCP):
        return "" if pattern in ("", "*") else "no effect: the arguments of MCP tools are not matched"
    if not rule.is_for(*TOOL_NAMES, "network"):
        return "no effect: bosun has no such tool"
    if rule.is_for("run_command"):
        return _of_command(re.split(r":\*$|\*", pattern)[0].strip())
    if rule.is_for("read_file", "edit_file", "write_file") and pattern:
        return _of_path(Path("/", pattern.removeprefix(GLOB_PREFIX)), rule.is_for("read_file"))
    return ""


def _of_command(start: str) -> str:
    from ..shell_analysis.analysis import inspect_command  # The parser is slow to import.

    for part in inspect_command(start, _NOWHERE, {}).parts if start else ():
        if part.need:
            return f"these still ask: they need {part.need.what}, which the sandbox hides"
        if part.hazard:
            return "these still ask: they are dangerous"
    return ""


def _of_path(path: Path, only_reads: bool) -> str:
    if is_named_like_a_secret(path):
        return "these still ask: they may hold credentials"
    if not only_reads and {".git", *SETTINGS_FOLDERS} & set(path.parts):
        return "these still ask: they change settings, or git's own files"
    return ""
