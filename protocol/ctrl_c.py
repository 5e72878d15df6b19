"""Ctrl+C handling, which is the same in every front end."""

import time
from typing import Literal

from .events import Question

SECOND_PRESS_S = 2.0
WARNING = "Press Ctrl+C again to quit."


class CtrlC:
    def __init__(self) -> None:
        self._warned_at = float("-inf")

    def press(
        self, question: Question | None, *, is_busy: bool, has_draft: bool
    ) -> Literal["dismiss", "stop", "clear", "warn", "quit"]:
        if question:
            return "stop" if question.call_id else "dismiss"
        if is_busy or has_draft:
            return "stop" if is_busy else "clear"
        if time.monotonic() - self._warned_at < SECOND_PRESS_S:
            return "quit"
        self._warned_at = time.monotonic()
        return "warn"
