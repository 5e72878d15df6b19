"""What hooks have said of an event."""

from collections.abc import Sequence
from typing import Any, Literal

import msgspec

HookEvent = Literal[
    "SessionStart", "SessionEnd", "UserPromptSubmit", "PrePrompt", "PreToolUse", "PermissionRequest",
    "PostToolUse", "PostResponse", "OnError", "Stop", "SubagentStop", "PreCompact", "Notification",
]  # fmt: skip
Decision = Literal["", "allow", "ask", "deny"]

_STRICTNESS: tuple[Decision, ...] = ("", "allow", "ask", "deny")


class Ruling(msgspec.Struct, frozen=True):
    decision: Decision = ""  # To deny is also to block a prompt, a compaction or the end of a turn.
    reason: str = ""
    by: str = ""  # The hook that decided.
    is_claudes: bool = False
    context: str = ""  # For the model.
    halt: str = ""  # Why the turn must end.
    updated_input: dict[str, Any] | None = None

    @property
    def denies(self) -> bool:
        return self.decision == "deny"

    def sentence(self, what: str) -> str:
        return f"{what} by the hook `{self.by}`" + (f": {self.reason}" if self.reason else ".")


def joined(rulings: Sequence[Ruling]) -> Ruling:
    """The strictest decides."""
    strictest = max(rulings, key=lambda one: _STRICTNESS.index(one.decision), default=Ruling())
    reasons = (one.reason for one in rulings if one.decision == strictest.decision)
    return msgspec.structs.replace(
        strictest,
        reason="\n".join(dict.fromkeys(filter(None, reasons))),
        context="\n".join(dict.fromkeys(one.context for one in rulings if one.context)),
        halt=next((one.halt for one in rulings if one.halt), ""),
        updated_input=None,
    )
