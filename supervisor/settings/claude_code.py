"""Translating Claude Code's settings files into bosun's settings."""

import glob
import re
from pathlib import Path
from typing import Any

import msgspec

from ..errors import UsageError, did_you_mean
from .schema import CLAUDE_PERMISSIONS, GLOB_PREFIX, RULE, RuleLists
from .validation import location_of, parse_object

DIALECT = "claude"

_UNCONSULTED = ("Write", "MultiEdit")  # Claude Code checks paths against the rules for Edit alone.
_OF_PATHS = ("Read", "Edit", "Glob", "Grep", *_UNCONSULTED)
_RESTRICTIONS = ("ask", "deny")
# A fault in one of these could cost a rule or a guard.
_VITAL = ("permissions", *_RESTRICTIONS, "hooks", "PreToolUse", "disabledMcpjsonServers")
_SAME_IN_BOTH = re.compile(r"(\*\*/)?[^*?[\\]*(/\*\*)?")


class _Permissions(RuleLists, frozen=True, rename="camel"):
    default_mode: str = ""


class _ClaudeSettings(msgspec.Struct, frozen=True, rename="camel"):
    permissions: _Permissions = _Permissions()
    hooks: dict[str, list[dict[str, Any]]] = msgspec.field(default_factory=dict)
    disable_all_hooks: bool = False
    mcp_servers: dict[str, Any] = msgspec.field(default_factory=dict)
    disabled_mcpjson_servers: tuple[str, ...] = ()


def from_claude_settings(content: bytes, path: Path, warnings: list[str], base: str = "") -> dict[str, Any]:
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
                rules.setdefault(action, []).append(_our_rule(text, action, base))
            except ValueError as error:
                warnings.append(f"{path}: skipped the {action} rule {text[:100]!r}. {error}")
    values = {
        "permission": CLAUDE_PERMISSIONS.get(theirs.permissions.default_mode),
        "permissions": {action: ours for action, ours in rules.items() if ours},
        "hooks": {
            event: [group | {"dialect": DIALECT} for group in groups]
            for event, groups in theirs.hooks.items()
            if not theirs.disable_all_hooks
        },
        "mcp_servers": theirs.mcp_servers,
    }
    return {key: value for key, value in values.items() if value}


def disabled_servers(content: bytes, path: Path) -> tuple[str, ...]:
    """The servers of .mcp.json that this settings file rejects."""
    return _read(content, path, []).disabled_mcpjson_servers


def _our_rule(text: str, action: str, base: str) -> str:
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
            warnings.append(f"{path}: skipped an entry. {error}.")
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
