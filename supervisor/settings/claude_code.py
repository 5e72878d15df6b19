"""Translating Claude Code's settings files into bosun's settings."""

import glob
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import msgspec

from ..errors import UsageError, did_you_mean
from .schema import CLAUDE_PERMISSIONS, GLOB_PREFIX, RULE, Permission, RuleLists, Settings, VariableName
from .validation import Unused, location_of, parse_object

DIALECT = "claude"

_UNCONSULTED = ("Write", "MultiEdit")  # Claude Code checks paths against the rules for Edit alone.
_OF_PATHS = ("Read", "Edit", "Glob", "Grep", *_UNCONSULTED)
_RESTRICTIONS = ("ask", "deny")
# A fault in one of these could cost a rule or a guard.
_VITAL = ("permissions", *_RESTRICTIONS, "hooks", "PreToolUse", "disabledMcpjsonServers")
_SAME_IN_BOTH = re.compile(r"(\*\*/)?[^*?[\\]*(/\*\*)?")
# Its auto has a classifier approve what is safe. Here the sandbox does that job.
_MODES: dict[str, Permission] = {**CLAUDE_PERMISSIONS, "auto": "sandboxed"}
_ADDRESS, _HEADERS = "ANTHROPIC_BASE_URL", "ANTHROPIC_CUSTOM_HEADERS"
_KEYS = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN")
_ITS_OWN_VARIABLE = re.compile(
    r"(ANTHROPIC|CLAUDE_CODE|CLAUDE_BASH|CLAUDE_AUTOCOMPACT|BASH_DEFAULT|BASH_MAX|MAX_THINKING|MAX_MCP)_\w+"
    r"|API_TIMEOUT_MS|ENABLE_TOOL_SEARCH|USE_BUILTIN_RIPGREP"
    r"|DISABLE_(AUTOUPDATER|AUTO_COMPACT|COST_WARNINGS|ERROR_REPORTING|PROMPT_CACHING\w*|NON_ESSENTIAL\w*)"
)
# Trusting a project starts its servers, and a plugin is found where Claude Code has installed it.
_MET_ANYWAY = ("enableAllProjectMcpServers", "enabledMcpjsonServers", "extraKnownMarketplaces")
_HOOK_KEYS = ("asyncRewake", "shell", "statusMessage")  # A hook runs without them.
_OWN_SETTINGS = {
    "model": "model",
    "effortLevel": "reasoning_effort",
    "alwaysThinkingEnabled": "reasoning_effort",
    "sandbox": "sandbox",
    "cleanupPeriodDays": "max_storage_mb",
}
_THEIR_KEYS = {
    "permission": "permissions.defaultMode",
    "additional_directories": "permissions.additionalDirectories",
    "api_key_command": "apiKeyHelper",
    "base_url": f"env.{_ADDRESS}",
    "headers": f"env.{_HEADERS}",
    "mcp_servers": "mcpServers",
    "project_mcp_servers": "projects",
    "plugins": "enabledPlugins",
}
NO_SUCH_SETTING = "bosun has no such setting."


class _Permissions(RuleLists, frozen=True, rename="camel"):
    default_mode: str = ""
    additional_directories: tuple[str, ...] = ()


class _ClaudeSettings(msgspec.Struct, frozen=True, rename="camel"):
    permissions: _Permissions = _Permissions()
    hooks: dict[str, list[dict[str, Any]]] = msgspec.field(default_factory=dict)
    disable_all_hooks: bool = False
    mcp_servers: dict[str, Any] = msgspec.field(default_factory=dict)
    disabled_mcpjson_servers: tuple[str, ...] = ()
    env: dict[VariableName, str | int | float | bool] = msgspec.field(default_factory=dict)
    enabled_plugins: dict[str, bool] = msgspec.field(default_factory=dict)
    api_key_helper: str = ""


def from_claude_settings(
    content: bytes, path: Path, warnings: list[str], unused: list[Unused], ours: Settings, base: str = ""
) -> dict[str, Any]:
    """`base` is what a rule's path with one leading slash starts from. By default, the project."""
    theirs, rules = _read(content, path, warnings), dict[str, list[str]]()
    for action in RuleLists.__struct_fields__:
        for text in getattr(theirs.permissions, action):
            if action in _RESTRICTIONS and not RULE.fullmatch(text.strip()):
                raise UsageError(
                    f"{location_of(text, content, path)}: permissions.{action} has {text[:100]!r}, "
                    "which is no rule. Write a tool's name, or one with a pattern, as in Bash(git push *)."
                )
            try:
                rules.setdefault(action, []).append(our_rule(text, action, base))
            except ValueError as error:
                warnings.append(f"{path}: skipped the {action} rule {text[:100]!r}. {error}")
    env = {name: one if isinstance(one, str) else json.dumps(one) for name, one in theirs.env.items()}
    values = {
        "permission": _MODES.get(theirs.permissions.default_mode),
        "permissions": {action: texts for action, texts in rules.items() if texts},
        "additional_directories": list(theirs.permissions.additional_directories),
        "hooks": {} if theirs.disable_all_hooks else in_claudes_dialect(theirs.hooks),
        "mcp_servers": theirs.mcp_servers,
        "env": {name: value for name, value in env.items() if not _ITS_OWN_VARIABLE.fullmatch(name)},
        "plugins": theirs.enabled_plugins,
        **(_gateway(theirs.api_key_helper, env) if _may_use_anthropic(ours) else {}),
    }
    reasons = [*_unused_keys(parse_object(content, path)), *_unused_values(theirs, ours)]
    reasons += _unused_hook_keys(theirs.hooks)
    unused += (Unused(str(path), key, reason) for key, reason in reasons)
    return {key: value for key, value in values.items() if value}


def their_keys(keys: Iterable[str]) -> Iterator[str]:
    """As Claude Code's files write them. They name no provider."""
    for group, dot, name in (key.partition(".") for key in keys if key != "provider"):
        yield _THEIR_KEYS.get(group, group) + dot + name


def in_claudes_dialect(hooks: Mapping[str, list[dict[str, Any]]]) -> dict[str, list[dict[str, Any]]]:
    return {event: [group | {"dialect": DIALECT} for group in groups] for event, groups in hooks.items()}


def enabled_plugins(content: bytes, path: Path) -> dict[str, bool]:
    written = parse_object(content, path).get("enabledPlugins")
    return {name: bool(one) for name, one in written.items()} if isinstance(written, dict) else {}


def _may_use_anthropic(ours: Settings) -> bool:
    return ours.provider == "anthropic" or not (ours.provider or ours.base_url)


def _gateway(key_command: str, env: Mapping[str, str]) -> dict[str, Any]:
    """It names the provider too, so that the key goes to no other."""
    lines = (line.partition(":") for line in env.get(_HEADERS, "").splitlines())
    values = {
        "base_url": env.get(_ADDRESS),
        "api_key_command": key_command,
        "headers": {name.strip(): value.strip() for name, colon, value in lines if colon},
    }
    return {"provider": "anthropic", **values} if any(values.values()) else {}


def _unused_keys(written: dict[str, Any]) -> Iterator[tuple[str, str]]:
    inner = written.get("permissions")
    keys = [key for key in written if key not in (*_ClaudeSettings.__struct_encode_fields__, *_MET_ANYWAY)]
    if isinstance(inner, dict):
        keys += (f"permissions.{key}" for key in inner if key not in _Permissions.__struct_encode_fields__)
    for key in (key for key in keys if not key.removeprefix("permissions.").startswith(("$", "_", "/"))):
        yield key, f"Use bosun's setting {_OWN_SETTINGS[key]}." if key in _OWN_SETTINGS else NO_SUCH_SETTING


def _unused_hook_keys(hooks: Mapping[str, list[dict[str, Any]]]) -> Iterator[tuple[str, str]]:
    for event, groups in hooks.items():
        lists = (group["hooks"] for group in groups if isinstance(group.get("hooks"), list))
        for handler in (one for handlers in lists for one in handlers if isinstance(one, dict)):
            keys = (key for key in _HOOK_KEYS if handler.get(key) and handler[key] != "bash")
            yield from ((f"hooks.{event}.{key}", NO_SUCH_SETTING) for key in keys)


def _unused_values(theirs: _ClaudeSettings, ours: Settings) -> Iterator[tuple[str, str]]:
    if (mode := theirs.permissions.default_mode) == "dontAsk":
        yield "permissions.defaultMode", "dontAsk counts as ask: only a headless run refuses without asking."
    elif mode and mode not in _MODES:
        yield "permissions.defaultMode", "bosun has no such mode."
    if theirs.disable_all_hooks:
        yield "disableAllHooks", "It turns off the hooks of its own file, and no others."
    for name in filter(_ITS_OWN_VARIABLE.fullmatch, theirs.env):
        if name in _KEYS:
            yield f"env.{name}", "API keys are not read from settings. Export it, or run `bosun login`."
        elif name not in (_ADDRESS, _HEADERS):
            yield f"env.{name}", "Only Claude Code reads such a variable."
    if not _may_use_anthropic(ours):
        keys = [f"env.{name}" for name in (_ADDRESS, _HEADERS) if name in theirs.env]
        for key in [*keys, *["apiKeyHelper"] * bool(theirs.api_key_helper)]:
            yield key, "That is for the provider anthropic, and you use another."


def disabled_servers(content: bytes, path: Path) -> tuple[str, ...]:
    """The servers of .mcp.json that this settings file rejects."""
    return _read(content, path, []).disabled_mcpjson_servers


def our_rule(text: str, action: str, base: str) -> str:
    """The rule that means in bosun what this one means in Claude Code. ValueError if there is none."""
    if not (match := RULE.fullmatch(text.strip())):
        raise ValueError("Write a tool's name, or one with a pattern.")
    tool, pattern = match.groups("")
    if tool == "Bash" and pattern.endswith(":*"):
        return f"Bash({pattern[:-2].rstrip()} *)"
    if tool not in _OF_PATHS or pattern in ("", "*"):
        return match[0]
    if action == "allow" and tool in _UNCONSULTED:
        raise ValueError(f"It allows nothing in Claude Code either. Write Edit({pattern}).")
    if pattern.startswith("!"):
        raise ValueError("bosun makes no exceptions to a rule, so the other rules hold in full.")
    is_glob = not _SAME_IN_BOTH.fullmatch(pattern)
    start = glob.escape(base) if is_glob else base
    return f"{tool}({GLOB_PREFIX * is_glob}{_anchored(pattern, start, action in _RESTRICTIONS)})"


def _anchored(pattern: str, base: str, restricts: bool) -> str:
    """As in .gitignore, a bare name matches at any depth. In a restriction, so does `name/**`."""
    if pattern.startswith("//"):
        return pattern[1:]
    if pattern.startswith("/"):
        return base + pattern[1:] or "."
    name = pattern.removeprefix("./").removesuffix("/**") if restricts else pattern
    if "/" in (name := name.rstrip("/")) or name in ("", ".", "..", "~", "**"):
        return pattern
    return f"**/{name}"


def _read(content: bytes, path: Path, warnings: list[str]) -> _ClaudeSettings:
    """A fault in an entry that guards nothing costs that entry alone."""

    def fits(name: str, written: dict[str, Any]) -> bool:
        try:
            msgspec.convert(written, _ClaudeSettings)
        except (msgspec.ValidationError, UnicodeError) as error:
            if name in _VITAL:
                raise UsageError(f"{location_of(name, content, path)}: {error}. Correct {name}.") from None
            warnings.append(f"{path}: skipped the entry {name[:100]!r}. {error}.")
            return False
        return True

    def entries(key: str, section: Any) -> Any:
        if not isinstance(section, dict):
            return section
        written = ((name, one) for name, one in section.items() if one is not None and name[:1] not in "_/")
        return {name: one for name, one in written if fits(name, {key: {name: one}})}

    values = parse_object(content, path)
    sections = {key: entries(key, values.get(key)) for key in _ClaudeSettings.__struct_encode_fields__}
    usable = {key: one for key, one in sections.items() if one and fits(key, {key: one})}
    for name in usable.get("permissions", {}).keys() - _RESTRICTIONS:
        if hint := did_you_mean(name.lower(), _RESTRICTIONS, cutoff=0.75):
            raise UsageError(f"{location_of(name, content, path)}: there is no permissions.{name}.{hint}")
    return msgspec.convert(usable, _ClaudeSettings)
