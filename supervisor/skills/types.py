"""What a session has been extended with. One for the session and all its helpers."""

from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import msgspec
import trio

if TYPE_CHECKING:
    from ..mcp.registry import Servers
    from ..settings.hooks import Hook
    from ..teams.recipes import Recipe

_MAX_TRACED = 500


class SkillOrRule(msgspec.Struct, frozen=True, kw_only=True):
    """A skill is read when it is needed. A rule is given unasked."""

    kind: Literal["skill", "rule"]
    name: str
    description: str
    body: str
    path: Path
    origin: str
    tools: tuple[str, ...] = ()  # They are offered once it is loaded.
    agents: tuple[str, ...] = ()  # If there are any, it is for these alone.
    paths: tuple[str, ...] = ()  # A rule with these waits until the agent works on one.
    project: Path | None = None  # The folder that its paths start from.
    is_listed: bool = True  # Otherwise only the person can load it.


class CustomCommand(msgspec.Struct, frozen=True):
    name: str
    description: str
    usage: str
    body: str
    path: Path
    digest: str | None = None  # Set for a project's.

    @property
    def is_script(self) -> bool:
        return self.path.suffix != ".md"


class Traced(msgspec.Struct, frozen=True):
    kind: Literal["hook", "rule", "tool", "skill", "helper"]
    name: str
    outcome: str
    seconds: float | None = None
    agent: str = ""


class Extensions(msgspec.Struct):
    inherited: Mapping[str, str] = msgspec.field(default_factory=dict)  # For the user's own hooks: with keys.
    instructions: str = ""
    has_declined_instructions: bool = False  # Those of the project.
    folders_seen: dict[Path, str] = msgspec.field(default_factory=dict)  # With their instructions.
    guides: dict[str, SkillOrRule] = msgspec.field(default_factory=dict)
    commands: dict[str, CustomCommand] = msgspec.field(default_factory=dict)
    recipes: "dict[str, Recipe]" = msgspec.field(default_factory=dict)  # Without the bundled ones.
    hooks: "dict[str, list[Hook]]" = msgspec.field(default_factory=dict)
    pins: dict[Path, set[str]] = msgspec.field(default_factory=dict)  # Each file's trusted digests.
    opening_context: str = ""  # From SessionStart hooks.
    servers: "Servers | None" = None
    trace: deque[Traced] = msgspec.field(default_factory=lambda: deque(maxlen=_MAX_TRACED))
    _last_turn: int = 0  # How much of the trace is its.
    _unawaited: set[trio.CancelScope] = msgspec.field(default_factory=set)

    def begin_turn(self) -> None:
        """What a command has just done on its behalf, such as loading a skill, is part of it."""
        for _ in range(min(self._last_turn, len(self.trace))):
            self.trace.popleft()
        self._last_turn = 0

    def end_turn(self) -> None:
        self._last_turn = len(self.trace)

    @contextmanager
    def until_interrupted(self) -> Iterator[None]:
        """For hooks that run beside a turn or after it. Esc ends them too."""
        with trio.CancelScope() as scope:
            self._unawaited.add(scope)
            try:
                yield
            finally:
                self._unawaited.remove(scope)

    def interrupt(self) -> None:
        for scope in self._unawaited:
            scope.cancel()
