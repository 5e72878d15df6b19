"""Which settings a project may set. A key that is in none of these tables needs the user's trust."""

import math
from collections.abc import Callable, Iterator
from typing import Any, Literal, get_args

import msgspec

from ..processes.cgroups import default_memory_mb
from .schema import Permission, SandboxMode, Settings

Need = Literal["nothing", "trust", "impossible"]

# Trusting a project covers these only if the user says so of them in particular.
NAMED_KEYS = ("base_url", "permission")

_HARMLESS = frozenset({
    "permissions.ask", "permissions.deny", "network.deny", "notify", "idle_notify_secs", "instruction_files",
    "reasoning_effort", "temperature", "max_tokens", "images",
})  # fmt: skip
_USER_ONLY = frozenset(
    {
        "allowed_commands",
        "auto_update",
        "detached_idle_secs",
        "endpoints",
        "max_storage_mb",
        "on_hangup",
        "project_allowed",
        "sandbox_read",
        "sandbox_write",
        "sandbox_sockets",
        "search_headers",
        "project_system_prompt",
        "project_skills_override",
    }
)
# A project may set these to a value that is no looser than the user's own.
_LOOSENESS: dict[str, Callable[[Any], float]] = {
    "permission": get_args(Permission).index,
    "sandbox": get_args(SandboxMode).index,
    "sandbox_network": int,
    "max_steps": int,
    "max_command_memory_mb": lambda megabytes: megabytes or default_memory_mb(),
    "max_command_processes": int,
    "max_budget_usd": lambda dollars: math.inf if dollars is None else dollars,
    "token_budget": lambda tokens: tokens or math.inf,
}
_CONSEQUENCES = {
    "base_url": "your requests and your API key go to this address",
    "provider": "your requests go to this provider",
    "api_key_command": "this runs outside the sandbox, and what it prints is sent as your API key",
    "headers": "these are sent with your requests, with any ${VARIABLE} of yours filled in",
    "search_url": "web searches go to this address",
    "prices": "your budget is counted at these prices",
    "check_command": "this runs after each turn that changes files",
    "worktree_setup": "this runs, without asking you, in each new worktree",
    "worktree_include": "these ignored files are copied to each new worktree",
    "permission": "fewer changes ask you first",
    "permissions.allow": "these run without asking you",
    "network.allow": "these hosts are reached without asking you",
    "sandbox": "commands are less confined",
    "sandbox_network": "commands can use the network",
    "shell_env_passthrough": "commands get these variables, keys included",
}


class Claim(msgspec.Struct, frozen=True):
    """One thing that a project's settings file sets."""

    key: str  # With a dot for what is inside `permissions`, `network`, `hooks` or `mcp_servers`.
    value: Any
    need: Need

    @property
    def lines(self) -> list[str]:
        group, _, name = self.key.partition(".")
        if group == "hooks":
            from .hooks import hooks_in

            return [f"hook {hook}" for hook in hooks_in({name: self.value}, "", [])]
        if group == "mcp_servers":
            from .mcp import describe_server

            return [f"MCP server {name}: {describe_server(self.value)}"]
        return [str(self)]

    def __str__(self) -> str:
        setting = f"{self.key}: {msgspec.json.encode(self.value).decode()}"
        return f"{setting} ({_CONSEQUENCES[self.key]})" if self.key in _CONSEQUENCES else setting


def claims(values: dict[str, Any], users: Settings) -> Iterator[Claim]:
    for key, value in values.items():
        is_group = isinstance(getattr(users, key), msgspec.Struct) or key in ("hooks", "mcp_servers")
        for name, one in ({f"{key}.{k}": v for k, v in value.items()} if is_group else {key: value}).items():
            if one not in ([], {}) or name == "instruction_files":
                yield Claim(name, one, _need(name, one, users))


def as_values(granted: list[Claim]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for claim in granted:
        group, dot, key = claim.key.partition(".")
        (values.setdefault(group, {}) if dot else values)[key if dot else group] = claim.value
    return values


def _need(key: str, value: Any, users: Settings) -> Need:
    if key in _USER_ONLY or key in (f"mcp_servers.{name}" for name in users.mcp_servers):
        return "impossible"
    looseness = _LOOSENESS.get(key)
    is_no_looser = looseness and looseness(value) <= looseness(getattr(users, key))
    return "nothing" if key in _HARMLESS or is_no_looser else "trust"
