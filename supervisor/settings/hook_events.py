"""The names of the events at which hooks run."""

from typing import Literal

HookEvent = Literal[
    "SessionStart", "SessionEnd", "UserPromptSubmit", "PrePrompt", "PreToolUse", "PermissionRequest",
    "PostToolUse", "PostResponse", "OnError", "Stop", "SubagentStop", "PreCompact", "Notification",
]  # fmt: skip
