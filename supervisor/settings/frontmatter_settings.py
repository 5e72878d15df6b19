"""The settings that a skill, command or agent file carries in its frontmatter: rules, hooks and servers.

They are read here and nowhere else, so what takes effect is what the trust screen has shown.
"""

import contextlib
from typing import Any

import msgspec

from ..errors import UserError
from .claude_code import in_claudes_dialect, our_rule
from .frontmatter import FrontmatterError, names_in, split
from .sources import Source
from .validation import Unused

_RULE_FIELDS = {"allow": "allowed-tools", "deny": "disallowed-tools"}
_TYPED = {
    **dict.fromkeys(("timeout", "timeout_secs"), float),
    **dict.fromkeys(("async", "once", "enabled", "disabled"), bool),
    "callbackPort": int,
}


def settings_of(source: Source, unused: list[Unused]) -> dict[str, Any]:
    """UserError if a guard would be lost: the file is then not used at all."""
    kind, plugin = source.source_dir.kind, source.source_dir.plugin
    try:
        fields, _ = split(source.content)
        has_own = not (plugin and kind == "agent")  # As in Claude Code.
        values = {
            "permissions": _rules(fields, source, unused) if kind != "agent" else {},
            "hooks": _hooks(fields, source) if has_own and kind != "command" else {},
            "mcp_servers": _servers(fields) if has_own and kind == "agent" else {},
        }
    except FrontmatterError as error:
        raise UserError(f"{source.path} {error}.") from None
    return {key: value for key, value in values.items() if value}


def _rules(fields: dict[str, Any], source: Source, unused: list[Unused]) -> dict[str, list[str]]:
    variables = {**source.source_dir.plugin_variables, "CLAUDE_SKILL_DIR": str(source.path.parent)}
    variables["SKILL_DIR"] = variables["CLAUDE_SKILL_DIR"]
    variables |= {"CLAUDE_PROJECT_DIR": str(source.project)} if source.project else {}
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
                unused.append(Unused(str(source.path), f"{field}: {text[:100]}", str(error)))
    return rules


def _hooks(fields: dict[str, Any], source: Source) -> dict[str, list[dict[str, Any]]]:
    try:
        hooks = msgspec.convert(_typed(fields.get("hooks") or {}), dict[str, list[dict[str, Any]]])
    except (msgspec.ValidationError, RecursionError):
        raise FrontmatterError("must give hooks as settings do: a list for each event") from None
    return in_claudes_dialect(hooks) if source.source_dir.is_claudes else hooks


def _servers(fields: dict[str, Any]) -> dict[str, Any]:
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
