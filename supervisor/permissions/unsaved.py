"""The gate's verdict on what a checkpoint could not save, which is not destroyed without a question."""

from collections.abc import Collection, Mapping
from pathlib import Path

from .types import Facts, GateFinding, Level, Policy


def judge_unsaved(
    facts: Facts, unsaved: Mapping[Path, str], policy: Policy, *, at_risk: Collection[Path]
) -> dict[Path, GateFinding]:
    """On those that the call may change. `unsaved` has the reasons, and `at_risk` are within its reach."""
    parts = facts.script.parts if facts.script else ()
    changed = [*facts.effects.changed_paths, *(path for part in parts for path in part.destroys)]
    findings: dict[Path, GateFinding] = {}
    for path, why in unsaved.items():
        name = policy.workspace.show(path)
        if (grant := f"changes to {name} without undo") in policy.grants or policy.is_disposable:
            findings[path] = GateFinding(name, Level.ALLOW, f"You have allowed {grant}.")
        elif path in at_risk or any(one.is_relative_to(path) or path.is_relative_to(one) for one in changed):
            reason = f"It may change {name}, which undo cannot bring back ({why}). That asks in every mode."
            findings[path] = GateFinding(name, Level.ASK, reason, grant, f'add "{grant}" to allowed_commands')
    return findings
