"""Permissions of subagents: starting one, a role's list of commands, and what worktree isolation forbids."""

import re
from collections.abc import Iterable
from pathlib import Path

from ..shell_analysis.script import Script
from .restrictions import restricting
from .roles import OTHER_NAMES, Role, role_name
from .rules import Rule
from .types import Facts, GateFinding, Level, Policy, Verdict

_SHARED = {
    "git stash": "The stash is shared with the user and with other subagents. To set changes aside, commit "
    "them, or save them with `git diff > file` and take them back with `git apply -R file`.",
    "git worktree": "The list of worktrees is the user's. Work in the one that you have.",
}


def judge_role(role: str, tool: str, policy: Policy) -> GateFinding | None:
    def applies(rule: Rule) -> bool:
        name = role_name(rule.pattern or "")
        meant = (name, OTHER_NAMES[name].name) if name in OTHER_NAMES else (name,)
        return rule.is_for(tool) and (role in meant or rule.matches_command(role))

    return restricting(role, policy, applies)


def against_roles(facts: Facts, roles: Iterable[Role]) -> Verdict | None:
    """Where a role lists its commands, every part must begin with one of them, and nothing may be hidden."""
    if not (script := facts.script or facts.typed):
        return None
    for role in (role for role in roles if role.commands is not None):
        patterns = (one if one.endswith("*") else f"{one} *" for one in role.commands or ())
        rules = [Rule("allow", "", "", (), pattern.replace(":*", " *")) for pattern in patterns]
        strays = (
            p.text for p in script.parts if p.unresolved or not any(r.matches_command(p.text) for r in rules)
        )
        if stray := script.command if script.unparsed else next(strays, None):
            reason = f"The agent {role.name} may run only: {', '.join(role.commands or ()) or 'nothing'}."
            return Verdict((GateFinding(stray, Level.DENY, f"{reason} `{stray[:200]}` is none of these."),))
    return None


def against_isolation(facts: Facts, policy: Policy) -> str | None:
    """Of a path in the parent's tree, the sandbox would only say that there is no such file."""
    if not policy.workspace.mirrors:
        return None
    paths = list(facts.effects.reads)
    if policy.workspace.isolations and (script := facts.script):
        if shared := _shared_state_in(script):
            return shared
        paths += [*script.visits, *(path for part in script.parts for path in (*part.named, *part.destroys))]
        paths += [part.git.folder for part in script.parts if part.git and part.git.folder]
        for tree in (
            () if policy.confinement.is_on else policy.workspace.hidden
        ):  # Nothing else would stop it.
            paths += map(
                Path, re.findall(rf"{re.escape(str(tree))}(?:/[^\s'\";&|)]*|(?![\w.-]))", script.command)
            )
    return next(filter(None, map(policy.workspace.redirection, paths)), None)


def _shared_state_in(script: Script) -> str | None:
    writing = (part for part in script.parts if part.not_a_read)
    starts = {" ".join(form.split()[:2]) for part in writing for form in (part.text, *part.spellings)}
    return next((why for start, why in _SHARED.items() if start in starts), None)
