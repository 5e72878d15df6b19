"""Labels, the spinner and the clipboard sequence, which the TUI and line mode share."""

import base64

from ..protocol.answers import USER_REFUSED
from ..protocol.events import Option, Question

SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
SIDES = {None: "", "inside": "[sandboxed]", "outside": "[outside the sandbox]"}
COMMAND_TOOLS = ("run_command", "run_with_secrets", "check_work", "shell")
FILE_VERBS = {"added": "created", "modified": "changed", "deleted": "deleted", "renamed": "renamed"}
_RULE_LEADS = {"s": "allows: ", "a": "saves the rule: "}


def duration(seconds: float) -> str:
    if seconds < 0.1:
        return f"{seconds * 1000:.0f}ms"
    if seconds < 60:
        return f"{seconds:.1f}s" if seconds < 10 else f"{seconds:.0f}s"
    return f"{int(seconds // 60)}m {int(seconds % 60):02}s"


def option_detail(question: Question, option: Option) -> str:
    """In an approval, the detail of a yes is the rule that it adds."""
    lead = _RULE_LEADS.get(option.key, "") if question.kind == "approval" and option.detail else ""
    return lead + option.detail


def refusal_words(reason: str) -> str:
    """The reason is written for the model, and speaks of the user in the third person."""
    return f"You said no{reason.removeprefix(USER_REFUSED)}" if reason.startswith(USER_REFUSED) else reason


def clipboard_sequence(text: str) -> str:
    """The sequence that puts it on the terminal's clipboard."""
    return f"\x1b]52;c;{base64.b64encode(text.encode()).decode()}\a"
