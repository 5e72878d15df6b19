"""Skills and rules: those that a session has, and which of them are active for one agent."""

import re
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

import msgspec

from ...protocol.text import valid_text
from ..conversation.state import Conversation
from ..conversation.trace import Traced
from ..execution.executor import Executor
from ..journal.entries import Switched
from ..permissions.rules import Rule, rules_for_a_turn
from ..permissions.state import Permissions
from ..settings.layers import Layer
from ..settings.schema import Settings
from ..settings.sources import SKILL_FILE, Source
from .types import INLINE_COMMAND, CustomCommand, SkillOrRule, with_variables

_BUNDLED = (
    SkillOrRule(
        kind="skill",
        name="docx",
        description="Write a Word document",
        body="",  # Read when it is loaded.
        path=Path(__file__).with_name("docx_skill") / SKILL_FILE,
        origin="bundled",
    ),
)


class SkillRegistry:
    """One for a session and all its agents."""

    def __init__(self) -> None:
        self.by_name: dict[str, SkillOrRule] = {}
        self.commands: dict[str, CustomCommand] = {}

    def define(self, sources: Sequence[Source], settings: Settings, warnings: list[str]) -> None:
        skills = [one for one in sources if one.source_dir.kind in ("skill", "rule")]
        commands = [one for one in sources if one.source_dir.kind == "command"]
        self.by_name, self.commands = {one.name: one for one in _BUNDLED}, {}
        if skills or commands:
            from .loader import commands_in, skills_in  # YAML is slow to import.

            self.by_name = skills_in(skills, _BUNDLED, settings.project_skills_override, warnings)
            self.commands = commands_in(commands, warnings)

    @property
    def by_any_name(self) -> dict[str, SkillOrRule]:
        skills = (one for one in self.by_name.values() if one.kind == "skill" and one.other_name)
        return {one.other_name: one for one in skills} | self.by_name

    @property
    def layers(self) -> dict[str, Layer]:
        return {name: skill.layer for name, skill in self.by_any_name.items()}

    def has_command(self, name: str) -> bool:
        return name in self.commands or name in self.by_any_name


class Skills(msgspec.Struct, frozen=True):
    registry: SkillRegistry
    conversation: Conversation
    executor: Executor
    permissions: Permissions

    @property
    def all(self) -> Iterable[SkillOrRule]:
        return self.registry.by_name.values()

    @property
    def loadable(self) -> list[SkillOrRule]:
        """By the model."""
        return [one for one in self.all if one.kind == "skill" and one.is_listed and self.applies(one)]

    def applies(self, skill: SkillOrRule) -> bool:
        return not skill.agents or self.permissions.role.name in skill.agents

    def is_active(self, skill: SkillOrRule) -> bool:
        if state := self.conversation.journal.history.switches.get(skill.name):
            return state != "off"
        if skill.is_listed and {skill.name, skill.other_name} & set(self.permissions.role.skills):
            return True
        is_off = self.conversation.main.journal.history.switches.get(skill.name) == "off"
        return skill.kind == "rule" and not skill.paths and self.applies(skill) and not is_off

    def switch_on(self, skill: SkillOrRule, why: str, *, is_read: bool = False) -> None:
        self.conversation.journal.append(Switched(skill.name, "read" if is_read else "on"))
        self.conversation.add_trace(Traced(skill.kind, skill.name, why))

    def rules_of(self, layer: Layer) -> tuple[Rule, ...]:
        return rules_for_a_turn(layer, self.executor.config.files.folder)

    def variables_for(self, path: Path, layer: Layer) -> dict[str, str]:
        """What ${NAME} stands for in a skill's or a command's text."""
        for mirror in self.executor.workspace.isolations:  # A worktree has its own copy of the project's.
            path = mirror.forth(path)
        variables = {
            **dict.fromkeys(("CLAUDE_SKILL_DIR", "SKILL_DIR"), str(path.parent)),
            "CLAUDE_PROJECT_DIR": str(self.executor.local_folder(layer.project)),
            "CLAUDE_SESSION_ID": self.conversation.main.journal.header.id,
            "BOSUN_PYTHON": sys.executable,
            **layer.plugin_variables,
        }
        return {name: valid_text(value) for name, value in variables.items()}

    def heading_of(self, skill: SkillOrRule) -> str:
        folder = self.variables_for(skill.path, skill.layer)["SKILL_DIR"]
        where = f" Its files are in {folder}." if skill.path.name == SKILL_FILE else ""
        scope = f" for {', '.join(skill.paths)}" if skill.paths else ""
        return f"Follow the {skill.kind} {skill.name}{scope}.{where}"

    def text_of(self, skill: SkillOrRule) -> str:
        """As the model loads it: with no arguments, and none of its commands run."""
        body = skill.body if skill.origin != "bundled" else skill.path.read_text(encoding="utf-8")
        lines = [self.heading_of(skill)]
        if skill.kind == "skill" and ("$ARGUMENTS" in body or skill.argument_names or skill.usage):
            lines.append("Take its arguments, such as $ARGUMENTS, from the task at hand.")
        if skill.kind == "skill" and re.search(INLINE_COMMAND, body):
            lines.append("First run the commands that are marked with a !, as it needs their output.")
        return "\n".join([*lines, with_variables(body, self.variables_for(skill.path, skill.layer))])
