"""Labels, the spinner and the clipboard sequence, which the TUI and line mode share."""

import base64

SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
SIDES = {None: "", "inside": "[sandboxed]", "outside": "[outside the sandbox]"}
COMMAND_TOOLS = ("run_command", "run_with_secrets", "check_work", "shell")


def clipboard_sequence(text: str) -> str:
    """The sequence that puts it on the terminal's clipboard."""
    return f"\x1b]52;c;{base64.b64encode(text.encode()).decode()}\a"
