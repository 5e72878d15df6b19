"""One agent's permissions: the gate, with the roles and modes that limit this agent."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import msgspec

from ...protocol.interaction import Mode
from ..journal.history import History
from ..settings.config import Config
from ..settings.schema import Permission, Settings, tightest
from ..tool_names.aliases import is_among
from ..tool_names.mcp import MCP
from ..workspace.paths import Workspace
from .gate import Gate
from .modes import TurnMode, under_mode
from .roles import AGENTS, CHAT, PA, Role, RoleRegistry
from .rules import Rule
from .types import Policy


class Permissions:
    def __init__(
        self,
        gate: Gate,
        config: Config,
        history: History,
        known_roles: RoleRegistry,
        parent: "Permissions | None" = None,
        role: Role | None = None,
    ) -> None:
        """A subagent has a parent and a fixed role. The main agent's role is in its history."""
        self.gate, self.known_roles, self.parent = gate, known_roles, parent
        self._config, self._history, self._role = config, history, role
        self._turn_mode: TurnMode | None = None
        self._turn_rules: list[Rule] = []

    @property
    def turn_mode(self) -> TurnMode | None:
        return self._turn_mode

    @contextmanager
    def in_turn_mode(self, mode: TurnMode | None) -> Iterator[None]:
        """It stands in for the user's mode until the block ends."""
        self._turn_mode = mode
        try:
            yield
        finally:
            self._turn_mode, self._turn_rules = None, []

    @property
    def turn_rules(self) -> list[Rule]:
        """Those of the skills and commands that this turn uses, and the turns above it."""
        return [*self._turn_rules, *(self.parent.turn_rules if self.parent else ())]

    def add_turn_rules(self, rules: Iterable[Rule]) -> None:
        self._turn_rules += rules

    @contextmanager
    def under_rules(self, rules: Iterable[Rule]) -> Iterator[None]:
        """For a command's own calls, which come before its turn."""
        earlier, self._turn_rules = self._turn_rules, [*self._turn_rules, *rules]
        try:
            yield
        finally:
            self._turn_rules = earlier

    @property
    def mode(self) -> Mode | TurnMode:
        return self._turn_mode or self._history.mode

    @property
    def role(self) -> Role:
        """If the main agent's agent file is gone, it must not gain by that."""
        if self._role:
            return self._role
        if (name := self._history.agent) == PA.name:
            return msgspec.structs.replace(PA, servers=self._config.settings.pa_servers)
        return AGENTS.get(name) or self.known_roles.by_name.get(name) or CHAT

    @property
    def roles(self) -> list[Role]:
        """Its own, then those above it. It is held to all of them."""
        return [self.role, *(self.parent.roles if self.parent else ())]

    @property
    def permission(self) -> Permission:
        """Whatever the mode."""
        limits: list[Permission] = [role.at_most for role in self.roles]
        return tightest(self._config.settings.permission, *limits)

    @property
    def settings_in_force(self) -> Settings:
        """A subagent is held to the modes of those above it too, as they are now."""
        settings, above = under_mode(self._config.settings, self.mode, self.permission), self.parent
        while above:
            settings, above = under_mode(settings, above._history.mode), above.parent
        return settings

    @property
    def is_read_only(self) -> bool:
        return self.settings_in_force.permission == "readonly"

    @property
    def main(self) -> "Permissions":
        return self.parent.main if self.parent else self

    def allows_tool(self, name: str) -> bool:
        if name.startswith(MCP) and is_among(name, [MCP + server for server in self._others_servers()]):
            return False
        return all(role.allows(name) for role in self.roles)

    def has_server(self, name: str) -> bool:
        return name not in self._others_servers() and all(role.has_server(name) for role in self.roles)

    def _others_servers(self) -> set[str]:
        """A server that only an agent file defines is for that agent alone."""
        defined = {name for role in self.known_roles.by_name.values() for name in role.own_servers}
        own = (name for role in self.roles for name in role.own_servers)
        return defined and defined.difference(own, self._config.settings.mcp_servers)

    async def edits_unasked(self, workspace: Workspace) -> bool:
        """By its mode, or by a rule for some files."""
        if self.settings_in_force.permission != "ask":
            return not self.is_read_only
        rules = (await self.policy(workspace)).rules
        return any(rule.action == "allow" and rule.is_for("edit_file", "write_file") for rule in rules)

    async def policy(self, workspace: Workspace) -> Policy:
        policy = await self.gate.policy(self.settings_in_force, workspace)
        rules = [msgspec.structs.replace(rule, mirrors=workspace.mirrors) for rule in self.turn_rules]
        return msgspec.structs.replace(policy, rules=[*policy.rules, *rules]) if rules else policy
