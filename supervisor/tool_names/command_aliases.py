"""Translating the command tools of Codex, whose one call can also open a terminal or apply a patch."""

import posixpath
import re
import shlex
from typing import Any

Arguments = dict[str, Any]

_DISPLAY = ("justification", "login", "max_output_tokens", "prefix_rule", "yield_time_ms")
_PATCH_COMMAND = (
    r"(?s)\s*(?:cd (?P<folder>[\w./-]+) && )?apply_patch <<\s*(?P<quote>['\"]?)(?P<end>\w+)(?P=quote)\n"
    r"(?P<patch>\*\*\* Begin Patch\n.*\n\*\*\* End Patch)\n(?P=end)\s*"
)
_PATH_IN_PATCH = r"(?m)^(\*\*\* (?:(?:Add|Update|Delete) File|Move to): )(.+)"
_POLL_MS = 5000


def command_call(arguments: Arguments) -> tuple[str, Arguments]:
    rest = {
        "command" if name == "cmd" else name: value
        for name, value in arguments.items()
        if name not in _DISPLAY and value is not None
    }
    match rest.get("command"):
        case ["apply_patch", str(patch)]:
            return _patch_call(patch, str(rest.get("workdir", "")))
        case ["bash" | "sh" | "zsh", "-c" | "-lc", str(script)]:
            rest["command"] = script
        case list(words):
            rest["command"] = shlex.join(map(str, words))
    shell = str(rest.pop("shell", "bash"))
    if isinstance(command := rest.get("command"), str):
        if (found := re.fullmatch(_PATCH_COMMAND, command)) and f"\n{found['end']}\n" not in found["patch"]:
            folder = posixpath.join(str(rest.get("workdir", "")), found["folder"] or "")
            return _patch_call(found["patch"], folder)
        if posixpath.basename(shell) not in ("bash", "sh"):
            rest["command"] = shlex.join([shell, "-c", command])
    escalations = rest.pop("sandbox_permissions", None), rest.pop("with_escalated_permissions", None)
    if escalations[0] == "require_escalated" or escalations[1] is True:
        rest["outside_sandbox"] = True
    return ("start_server", {"name": "", **rest}) if rest.pop("tty", None) is True else ("run_command", rest)


def input_call(arguments: Arguments) -> tuple[str, Arguments]:
    """With nothing to type, it asks for what has been printed since."""
    rest = {name: value for name, value in arguments.items() if name not in _DISPLAY}
    session = str(rest.pop("session_id", ""))
    name = f"job-{session}" if session.isdigit() else session
    if text := rest.pop("chars", ""):
        return "send_input", {"name": name, "text": text, **rest}
    return "wait", {"names": [name], "timeout_ms": arguments.get("yield_time_ms") or _POLL_MS, **rest}


def _patch_call(patch: str, folder: str) -> tuple[str, Arguments]:
    moved = re.sub(_PATH_IN_PATCH, lambda line: line[1] + posixpath.join(folder, line[2]), patch)
    return "apply_patch", {"patch": moved}
