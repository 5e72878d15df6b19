"""Skills, rules and custom commands, as they are read from files."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

import msgspec

from ..settings.layers import Layer
from ..settings.validation import Unused

INLINE_COMMAND = r"(?m)(?<![\w`])!`([^`\n]+)`|^[ \t]*```![ \t]*\n((?s:.+?))\n[ \t]*```"
NO_SUCH_FIELD = "bosun has no such field."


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
    is_command: bool = True  # Otherwise only the model can.
    other_name: str = ""  # It serves too, unless it is taken.
    usage: str = ""
    argument_names: tuple[str, ...] = ()
    takes_positions: bool = False  # Its $1 is an argument, and not part of a script that it quotes.
    layer: Layer = msgspec.field(default_factory=lambda: Layer("", {}))  # Its rules and hooks.
    unused: tuple[Unused, ...] = ()


class CustomCommand(msgspec.Struct, frozen=True):
    name: str
    description: str
    usage: str
    body: str
    path: Path
    digest: str | None = None  # Set for a project's.
    argument_names: tuple[str, ...] = ()
    takes_keywords: bool = False  # As in Codex, FILE=a.py fills $FILE.
    layer: Layer = msgspec.field(default_factory=lambda: Layer("", {}))  # Its rules.
    unused: tuple[Unused, ...] = ()

    @property
    def is_script(self) -> bool:
        return not self.body


def with_variables(text: str, variables: Mapping[str, str]) -> str:
    return re.sub(r"\$\{(\w+)\}", lambda found: variables.get(found[1], found[0]), text)
