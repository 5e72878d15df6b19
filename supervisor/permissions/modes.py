"""Modes such as build, plan and review. One can only tighten the permission, and keeps the cache prefix."""

import re
from typing import Literal

import msgspec

from ...protocol.interaction import Mode
from ..settings.schema import Permission, Settings, tightest

# A mode for one turn, which a command sets or a subagent is started in.
TurnMode = Literal["review", "init", "research", "config"]


class ModeSpec(msgspec.Struct, frozen=True):
    meaning: str  # For the user.
    note: str  # For the model.
    at_most: Permission = "auto"


_VERBS = frozenset({
    "add", "apply", "build", "bump", "change", "clean", "commit", "convert", "create", "delete", "edit",
    "extract", "fix", "format", "implement", "install", "make", "merge", "migrate", "move", "refactor",
    "remove", "rename", "replace", "revert", "rewrite", "run", "update", "upgrade", "write",
})  # fmt: skip
_OPENING = r"(?:please |now |((?:can|could|would) you )|let's |go ahead and )*(\w+)"
MODE_SPECS: dict[Mode | TurnMode, ModeSpec] = {
    "build": ModeSpec("it edits files and runs commands", "Mode: build. Carry out what the user asks."),
    "plan": ModeSpec(
        "it reads, and proposes steps for you to approve",
        "Mode: plan. Change nothing: edits, and commands that do more than read (tests too), are refused. "
        "Study the code, then call exit_plan with concrete steps. Once the user approves them, you build.",
        "readonly",
    ),
    "brainstorm": ModeSpec(
        "it reads and talks, and changes nothing",
        "Mode: brainstorm. Discuss and explain. You can read, but edits, and commands that do more than "
        "read, are refused. If the user asks for a change, say how to make it, and that build mode lets you.",
        "readonly",
    ),
    "review": ModeSpec(
        "it reads, and reports findings",
        "Mode: review. You can read, but edits, and commands that do more than read (tests too), are "
        "refused.",
        "readonly",
    ),
    "research": ModeSpec(
        "it reads, and reports",
        "Mode: research. You can read and search, but edits, and commands that do more than read (tests "
        "too), are refused. So are xargs, find -exec and $(...) as an argument.",
        "readonly",
    ),
    "config": ModeSpec(
        "it proposes changes to your settings",
        "Mode: config. You can read, but only configure and save_memory change anything.",
        "readonly",
    ),
    "init": ModeSpec(
        "it proposes an AGENTS.md",
        "Mode: init. Write AGENTS.md only. Run no command that does more than read, not even a test.",
        "ask",
    ),
}


def under_mode(settings: Settings, mode: Mode | TurnMode, at_most: Permission = "auto") -> Settings:
    permission = tightest(settings.permission, MODE_SPECS[mode].at_most, at_most)
    return (
        settings
        if permission == settings.permission
        else msgspec.structs.replace(settings, permission=permission)
    )


def is_task(prompt: str) -> bool:
    opening = re.match(_OPENING, prompt[:80].lower().lstrip())
    if not opening or opening[2] not in _VERBS:
        return False
    return bool(opening[1]) or not prompt.rstrip().endswith("?")
