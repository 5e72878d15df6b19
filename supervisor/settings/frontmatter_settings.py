"""The settings that a skill, command or agent file carries in its frontmatter: rules, hooks and servers.

They are read here and nowhere else, so what takes effect is what the trust screen has shown.
"""

import contextlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec

from .claude_code import in_claudes_dialect, our_rule
from .frontmatter import FrontmatterError, names_in
from .validation import Unused

_RULE_FIELDS = {"allow": "allowed-tools", "deny": "disallowed-tools"}
_TYPED = {
    **dict.fromkeys(("timeout", "timeout_secs"), float),
    **dict.fromkeys(("async", "once", "enabled", "disabled"), bool),
    "callbackPort": int,
}


def rules_in(
    fields: dict[str, Any], path: Path, variables: Mapping[str, str], unused: list[Unused]
) -> dict[str, list[str]]:
    rules: dict[str, list[str]] = {}
    for action, field in _RULE_FIELDS.items():
        for text in names_in(fields, field) or ():
            for name, value in variables.items():
                text = text.replace(f"${{{name}}}", value)
            try:
                # Read(*) means what Read means there. Here it would open the home folder.
                rule = our_rule(text.removesuffix("(*)"), action, "")
                rules.setdefault(action, []).append(rule)
            except ValueError as error:
                unused.append(Unused(str(path), f"{field}: {text[:100]}", str(error)))
    return rules


def hooks_in(fields: dict[str, Any], *, is_claudes: bool) -> dict[str, list[dict[str, Any]]]:
    try:
        hooks = msgspec.convert(_typed(fields.get("hooks") or {}), dict[str, list[dict[str, Any]]])
    except (msgspec.ValidationError, RecursionError):
        raise FrontmatterError("must give hooks as settings do: a list for each event") from None
    return in_claudes_dialect(hooks) if is_claudes else hooks


def servers_in(fields: dict[str, Any]) -> dict[str, Any]:
    """Those that it defines. An entry that is only a name means one of the session's."""
    written = fields.get("mcpServers")
    entries = written if isinstance(written, list) else [written]
    return {name: _typed(one) for entry in entries if isinstance(entry, dict) for name, one in entry.items()}


def _typed(value: Any, key: str = "") -> Any:
    """Every scalar of frontmatter is text."""
    if isinstance(value, dict):
        return {name: _typed(one, name) for name, one in value.items()}
    if isinstance(value, list):
        return [_typed(one) for one in value]
    with contextlib.suppress(msgspec.ValidationError):
        return msgspec.convert(value, _TYPED.get(key, str), strict=False)
    return value
