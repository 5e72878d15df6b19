"""Ask and deny rules. Unlike an allow rule, these follow a path or a host into every tool that touches it."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Literal

from .rules import Action, Rule
from .types import GateFinding, Level, Policy

Use = Literal["read", "write", "remove"]
_TOOLS_OF: dict[Use, tuple[str, ...]] = {
    "read": ("read_file",),
    "write": ("write_file", "edit_file"),
    "remove": ("write_file", "edit_file", "remove_path"),
}


def restricting(
    subject: str, policy: Policy, applies: Callable[[Rule], bool], why: str = ""
) -> GateFinding | None:
    for rule in policy.with_action("deny"):
        if applies(rule):
            return GateFinding(subject, Level.DENY, sentence(f"refused by {rule}") + why)
    for rule in policy.with_action("ask"):
        if applies(rule):
            return GateFinding(subject, Level.ASK, sentence(f"it matches {rule}") + why, is_ruled=True)
    return None


def restricting_tool(tool: str, policy: Policy) -> GateFinding | None:
    return restricting(tool, policy, lambda rule: rule.pattern in (None, "*") and rule.is_for(tool))


def restricting_path(path: Path, use: Use, tools: tuple[str, ...], policy: Policy) -> GateFinding | None:
    def applies(rule: Rule) -> bool:
        is_for_it = rule.pattern is not None and rule.is_for(*tools, *_TOOLS_OF[use])
        return is_for_it and rule.matches_path(path, or_below=use == "remove")

    return restricting(policy.workspace.show(path), policy, applies)


def restricting_host(host: str, tools: tuple[str, ...], policy: Policy) -> GateFinding | None:
    return restricting(host, policy, lambda rule: rule.is_for(*tools) and rule.matches_host(host))


def unreadable(rules: Iterable[Rule], tool: str) -> list[Rule]:
    """The rules whose paths a search must pass over, since it cannot ask about each file."""
    return [r for r in rules if r.action != "allow" and r.pattern and r.is_for(tool, *_TOOLS_OF["read"])]


def path_rules(rules: Iterable[Rule], action: Action, use: Use) -> list[Rule]:
    return [r for r in rules if r.action == action and r.pattern and r.is_for(*_TOOLS_OF[use])]


def strictest(findings: Iterable[GateFinding | None]) -> GateFinding | None:
    """The first of those that are equally strict."""
    return max(filter(None, findings), key=lambda finding: finding.level, default=None)


def allowing(rule: str) -> str:
    """A remedy."""
    return f"add {rule} to permissions.allow in their own settings"


def sentence(text: str) -> str:
    return f"{text[:1].upper()}{text[1:]}."
