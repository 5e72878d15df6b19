"""The trace of the last turn's hooks, rules, tools, skills and subagents, for /trace."""

from collections import deque
from typing import Literal

import msgspec

_MAX_TRACED = 500


class Traced(msgspec.Struct, frozen=True):
    kind: Literal["hook", "rule", "tool", "skill", "subagent"]
    name: str
    outcome: str
    seconds: float | None = None
    agent: str = ""


class Trace:
    """One for a session and all its agents."""

    def __init__(self) -> None:
        self.entries: deque[Traced] = deque(maxlen=_MAX_TRACED)
        self._last_turn = 0  # How many of the entries are its.

    def add(self, traced: Traced) -> None:
        self.entries.append(traced)

    def begin_turn(self) -> None:
        """What a command has just done on its behalf, such as loading a skill, is part of it."""
        for _ in range(min(self._last_turn, len(self.entries))):
            self.entries.popleft()
        self._last_turn = 0

    def end_turn(self) -> None:
        self._last_turn = len(self.entries)
