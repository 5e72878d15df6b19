"""The roles that an agent can have: a few that are built in, and one for each agent file."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec

from ..settings.layers import Layer
from ..settings.schema import Effort, Permission, Settings
from ..settings.validation import Unused
from ..tool_names.aliases import is_among
from ..tool_names.builtin import READ_ONLY_TOOLS
from ..tool_names.mcp import MCP

# Claude Code's agent files name a family of models, which means something only to Anthropic.
MODEL_FAMILIES = ("sonnet", "opus", "haiku", "fable")


class Role(msgspec.Struct, frozen=True):
    name: str
    description: str
    instructions: str
    is_read_only: bool = False
    tools: frozenset[str] | None = None  # None is all that its parent has.
    withheld: frozenset[str] = frozenset()
    model: str | None = None
    path: Path | None = None
    unknown_tools: tuple[str, ...] = ()
    permission: Permission = "auto"  # At most.
    commands: tuple[str, ...] | None = None  # All that its shell may run.
    servers: tuple[str, ...] | None = None  # The MCP servers that it has, besides those in `tools`.
    gives_verdict: bool = False  # Its turn must end with report_verdict.
    max_steps: int | None = None
    effort: Effort | None = None
    skills: tuple[str, ...] = ()  # They are in force from its start.
    is_isolated: bool = False  # Whatever the call that starts it says, and so is the next.
    is_background: bool = False
    named_servers: tuple[str, ...] = ()  # Those that its file's mcpServers adds to its tools.
    layer: Layer | None = None  # The hooks and servers of its file.
    unused: tuple[Unused, ...] = ()

    @property
    def own_servers(self) -> tuple[str, ...]:
        return tuple(self.layer.values.get("mcp_servers", ())) if self.layer else ()

    def overrides(self, parents: Settings) -> dict[str, Any]:
        """The settings in which a subagent differs from its parent. Its limit is no higher."""
        steps = self.max_steps and min(self.max_steps, parents.max_steps)
        return {key: one for key, one in (("max_steps", steps), ("reasoning_effort", self.effort)) if one}

    def allows(self, tool: str) -> bool:
        if is_among(tool, self.withheld):
            return False
        if self.servers is not None and tool.startswith(MCP):
            return is_among(tool, [*(MCP + name for name in self.servers), *(self.tools or ())])
        return self.tools is None or is_among(tool, self.tools)

    def has_server(self, name: str) -> bool:
        return self.servers is None or name in self.servers

    @property
    def at_most(self) -> Permission:
        return "readonly" if self.is_read_only else self.permission


ENGINEER = Role(
    "engineer",
    "Changes files and runs commands",
    "Carry the task out in full, and run what shows that it works.",
)
RESEARCHER = Role(
    "researcher",
    "Reads and searches, and changes nothing",
    "Find out what is asked. Give the evidence as path:line, and say what you could not establish.",
    is_read_only=True,
)
BUILT_IN = {role.name: role for role in (ENGINEER, RESEARCHER)}
# What other agents call them.
OTHER_NAMES = {"general-purpose": ENGINEER, "explore": RESEARCHER, "plan": RESEARCHER}

# Less those that reach servers, which a role gets only by naming them.
_READING = frozenset({*READ_ONLY_TOOLS, "load_tools"}) - {"read_server_log", "wait_for_url", "mcp_resource"}
CODE = Role("code", "Edits files and runs commands", "")
CHAT = Role(
    "chat",
    "Reads and answers, and changes nothing",
    "You read, and answer. If the user wants a change, say how to make it, and that the agent code can.",
    is_read_only=True,
    tools=_READING | {"run_command", "read_server_log", "stop_server", "team_start"},
)
PA = Role(
    "pa",
    "Keeps notes, and uses the web and the servers in pa_servers",
    "You are now a personal assistant: look things up, keep notes with scratchpad and save_memory, and act "
    "through your MCP tools. Before you send or publish anything for the user, show them the words.",
    tools=_READING | {"save_memory", "mcp_resource"},
)
AGENTS = {role.name: role for role in (CODE, CHAT, PA)}  # Only the main agent can have these.
AGENT_ALIASES = {"dev": CODE.name, "ai": CHAT.name, "assistant": PA.name}


def role_name(written: str) -> str:
    """It becomes part of the names of folders and branches."""
    return "-".join(re.findall(r"\w+", written.lower()))[:48]


class RoleRegistry:
    """The roles that a subagent can be given. One for a session."""

    def __init__(self) -> None:
        self.by_name: Mapping[str, Role] = BUILT_IN

    def define(self, roles: Mapping[str, Role]) -> None:
        self.by_name = roles
