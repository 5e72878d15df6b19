"""What hooks have decided about an event, which the gate takes into account."""

from collections.abc import Sequence
from typing import Any, Literal

import msgspec

Decision = Literal["", "allow", "ask", "deny"]
_STRICTNESS: tuple[Decision, ...] = ("", "allow", "ask", "deny")


class HookDecision(msgspec.Struct, frozen=True):
    action: Decision = ""  # To deny is also to block a prompt, a compaction or the end of a turn.
    reason: str = ""
    by: str = ""  # The hook that decided.
    is_claudes: bool = False
    context: str = ""  # For the model.
    halt: str = ""  # Why the turn must end.
    updated_input: dict[str, Any] | None = None

    @property
    def denies(self) -> bool:
        return self.action == "deny"

    def sentence(self, what: str) -> str:
        return f"{what} by the hook `{self.by}`" + (f": {self.reason}" if self.reason else ".")


def joined(decisions: Sequence[HookDecision]) -> HookDecision:
    """The strictest decides."""
    strictest = max(decisions, key=lambda one: _STRICTNESS.index(one.action), default=HookDecision())
    reasons = (one.reason for one in decisions if one.action == strictest.action)
    return msgspec.structs.replace(
        strictest,
        reason="\n".join(dict.fromkeys(filter(None, reasons))),
        context="\n".join(dict.fromkeys(one.context for one in decisions if one.context)),
        halt=next((one.halt for one in decisions if one.halt), ""),
        updated_input=None,
    )
