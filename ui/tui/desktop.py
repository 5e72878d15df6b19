"""Desktop notifications, taskbar progress and copying, through the terminal's escape sequences."""

import os
from collections.abc import Callable

from ...protocol.interaction import Notify
from ...protocol.text import one_line
from ..labels import clipboard_sequence

_MAX_NOTIFICATION_CHARS = 120


class Desktop:
    def __init__(self, write: Callable[[str], None]) -> None:
        self.is_focused = True
        self._write = write
        self._has_warned = False
        env = os.environ
        self._program = (
            f"{env.get('TERM_PROGRAM', '')} {env.get('LC_TERMINAL', '')} {env.get('TERM', '')}".lower()
        )

    def notify(self, text: str, setting: Notify) -> None:
        if setting == "off" or (setting == "auto" and self.is_focused):
            return
        text = one_line(text)[:_MAX_NOTIFICATION_CHARS]
        if "KITTY_WINDOW_ID" in os.environ or "kitty" in self._program:
            self._send(f"99;;bosun: {text}")
        elif "iterm" in self._program:
            self._send(f"9;bosun: {text}")
        else:
            self._send(f"777;notify;bosun;{text.replace(';', ',')}")
            self._write("\a")  # For the terminals that know no such sequence.

    def show_progress(self, is_busy: bool, *, is_held_up: bool = False) -> None:
        """Only where it is known: other terminals take the same sequence for a notification."""
        if {"WT_SESSION", "ConEmuPID", "GHOSTTY_RESOURCES_DIR"} & os.environ.keys():
            self._send(f"9;4;{4 if is_held_up else 3 if is_busy else 0};0")

    def copy(self, text: str) -> str | None:
        """Gives a warning, once, on a terminal that is known to ignore it."""
        self._write(clipboard_sequence(text))
        is_ignored = (
            "apple_terminal" in self._program
            or "VTE_VERSION" in os.environ
            or self._program.endswith(" linux")
        )
        if not is_ignored or self._has_warned:
            return None
        self._has_warned = True
        return (
            "This terminal does not let programs copy. Hold Shift (Fn on macOS) while you select, "
            "and copy as usual."
        )

    def _send(self, command: str) -> None:
        sequence = f"\x1b]{command}\a"
        self._write(f"\x1bPtmux;\x1b{sequence}\x1b\\" if "TMUX" in os.environ else sequence)
