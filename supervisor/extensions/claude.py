"""Claude Code's settings, as bosun's."""

import re
from pathlib import Path
from typing import Any

import msgspec

from ..settings.checking import parse_object
from ..settings.schema import CLAUDE_PERMISSIONS, RuleLists

DIALECT = "claude"

_RULE = re.compile(r"([\w.*-]+)(?:\((.+)\))?", re.DOTALL)
_OF_PATHS = ("Read", "Edit", "Write", "MultiEdit", "Glob", "Grep")


class _Permissions(RuleLists, frozen=True, rename="camel"):
    default_mode: str = ""


class _Theirs(msgspec.Struct, frozen=True, rename="camel"):
    permissions: _Permissions = _Permissions()
    hooks: dict[str, list[dict[str, Any]]] = msgspec.field(default_factory=dict)
    disable_all_hooks: bool = False
    mcp_servers: dict[str, Any] = msgspec.field(default_factory=dict)


def as_our_settings(content: bytes, path: Path, warnings: list[str], base: str = "") -> dict[str, Any]:
    """`base` is what a rule's path with one leading slash starts from. By default, the project."""
    theirs = msgspec.convert(_usable(parse_object(content, path), path, warnings), _Theirs)
    rules = {
        action: [
            ours
            for rule in getattr(theirs.permissions, action)
            if (ours := _rule(rule, base, path, warnings))
        ]
        for action in RuleLists.__struct_fields__
    }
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


def _usable(values: dict[str, Any], path: Path, warnings: list[str]) -> dict[str, Any]:
    """A fault in one entry must not cost the deny rules beside it."""

    def fits(key: str, value: Any) -> bool:
        try:
            msgspec.convert({key: value}, _Theirs)
        except (msgspec.ValidationError, UnicodeError) as error:
            if value is not None:
                warnings.append(f"{path}: skipped an entry. {error}.")
            return False
        return True

    def entries(key: str, section: Any) -> Any:
        if not isinstance(section, dict):
            return section
        written = ((name, one) for name, one in section.items() if one is not None and name[:1] not in "_/")
        return {name: one for name, one in written if fits(key, {name: one})}

    sections = {key: entries(key, values.get(key)) for key in _Theirs.__struct_encode_fields__}
    return {key: section for key, section in sections.items() if fits(key, section)}


def _rule(text: str, base: str, path: Path, warnings: list[str]) -> str | None:
    """Their paths are as in .gitignore, and one from the root has two slashes."""
    if not (match := _RULE.fullmatch(text.strip())):
        warnings.append(f"{path}: skipped {text[:100]!r}, which is no rule.")
        return None
    tool, pattern = match.groups()
    if tool not in _OF_PATHS or not pattern:
        return match[0]
    if pattern.startswith("/"):
        return f"{tool}({'' if pattern.startswith('//') else base}{pattern[1:]})"
    return match[0] if "/" in pattern.rstrip("/") else f"{tool}(**/{pattern.rstrip('/')})"
