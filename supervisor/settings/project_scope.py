"""Which settings a project may set. A key that is in none of these tables needs the user's trust."""

import json
import math
from collections.abc import Callable, Iterator
from typing import Any, Literal, get_args

import msgspec

from ..processes.cgroups import default_memory_mb
from .schema import Permission, SandboxMode, Settings

Need = Literal["nothing", "trust", "impossible"]
# Takes an allow rule, and gives why it will not spare the question, if so. A higher layer supplies it.
CaveatOf = Callable[[str], str]

# Trusting a project covers these only if the user says so of them in particular.
NAMED_KEYS = ("base_url", "permission")

_GROUPS = ("hooks", "mcp_servers", "env", "plugins")
_HARMLESS = frozenset({
    "permissions.ask", "permissions.deny", "network.deny", "notify", "idle_notify_secs", "instruction_files",
    "reasoning_effort", "temperature", "max_tokens", "images", "other_agents_files",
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
        "project_mcp_servers",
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
    "fallback_models": "your requests go to these models when yours is not available",
    "search_url": "web searches go to this address",
    "prices": "your budget is counted at these prices",
    "check_command": "this runs after each turn that changes files",
    "worktree_setup": "this runs, without asking you, in each new worktree",
    "worktree_include": "these ignored files are copied to each new worktree",
    "permission": "fewer changes ask you first",
    "permissions.allow": "these run without asking you, unless dangerous or outside the sandbox",
    "additional_directories": "the model can read and change these folders too",
    "env": "commands get it; so do hooks and servers, unless it loads the project's code",
    "plugins": "true lets an installed plugin run its hooks and servers",
    "network.allow": "these hosts are reached without asking you",
    "sandbox": "commands are less confined",
    "sandbox_network": "commands can use the network",
    "shell_env_passthrough": "commands get these variables, keys included",
}


class Claim(msgspec.Struct, frozen=True):
    """One thing that a project's settings file sets."""

    key: str  # With a dot for what is inside `permissions`, `hooks`, `env` and the like.
    value: Any
    need: Need

    def lines(self, caveat_of: CaveatOf) -> list[str]:
        group, _, name = self.key.partition(".")
        if group == "hooks":
            from .hooks import hooks_in

            return [f"hook {hook}" for hook in hooks_in({name: self.value}, "", [])]
        if group == "mcp_servers":
            from .mcp import describe_server

            return [f"MCP server {name}: {describe_server(self.value)}"]
        if group == "project_mcp_servers":
            claims = (Claim(f"mcp_servers.{key}", one, self.need) for key, one in self.value.items())
            return [f"in {name}, {line}" for claim in claims for line in claim.lines(caveat_of)]
        if self.key == "permissions.allow":
            by_caveat: dict[str, list[str]] = {}
            for rule in self.value:
                by_caveat.setdefault(caveat_of(rule), []).append(rule)
            return [
                _described(self.key, rules, caveat or _CONSEQUENCES[self.key])
                for caveat, rules in sorted(by_caveat.items())
            ]
        return [str(self)]

    def __str__(self) -> str:
        consequence = _CONSEQUENCES.get(self.key) or _CONSEQUENCES.get(self.key.partition(".")[0], "")
        return _described(self.key, self.value, consequence)


def no_caveat(rule: str) -> str:
    """For where nobody is shown the rule."""
    return ""


def _described(key: str, value: Any, consequence: str) -> str:
    return (
        f"{key}: {json.dumps(value, ensure_ascii=False, separators=(',', ':'))}"
        + f" ({consequence})" * bool(consequence)
    )


def claims(values: dict[str, Any], users: Settings) -> Iterator[Claim]:
    for key, value in values.items():
        is_group = isinstance(getattr(users, key), msgspec.Struct) or key in _GROUPS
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
