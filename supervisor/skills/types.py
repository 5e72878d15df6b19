"""Skills, rules and custom commands, as they are read from files."""

from pathlib import Path
from typing import Literal

import msgspec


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
    is_listed: bool = True  # Otherwise only the user can load it.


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
