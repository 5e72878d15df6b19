"""The gate's verdict on a path that a file tool reads or changes."""

from pathlib import Path

from ..settings.project import SETTINGS_FOLDERS
from ..workspace.paths import Workspace
from .restrictions import restricting_path, sentence, strictest
from .types import Facts, GateFinding, Level, Policy

EDITS = "file edits"
READ_ONLY = "This session is read-only."


def judge_read(path: Path, tool: str, policy: Policy) -> GateFinding | None:
    return strictest([restricting_path(path, "read", (tool,), policy), sensitive(path, policy)])


def judge_change(path: Path, facts: Facts, policy: Policy) -> GateFinding:
    name, is_removal = policy.workspace.show(path), path in facts.effects.removes
    use = "remove" if is_removal else "write"
    spellings = [path, *(other for other in facts.names if other not in facts.effects.changed_paths)]
    restriction = strictest(restricting_path(one, use, (facts.tool,), policy) for one in spellings)
    refusal = GateFinding(name, Level.DENY, READ_ONLY) if policy.mode == "readonly" else None
    if finding := strictest([restriction, refusal, sensitive(path, policy), _controlling(path, policy)]):
        return finding
    for rule in policy.with_action("allow"):
        if rule.is_for(facts.tool) and rule.matches_path(path):
            return GateFinding(name, Level.ALLOW, sentence(f"allowed by {rule}"))
    grant = f"remove_path({name})" if is_removal else EDITS
    if policy.trusts_the_sandbox or (policy.mode == "accept-edits" and not is_removal):
        return GateFinding(name, Level.ALLOW, f"The mode is {policy.mode}.")
    if grant in policy.grants:
        return GateFinding(name, Level.ALLOW, f"You have allowed {grant}.")
    reason = f"It {'removes' if is_removal else 'changes'} {name}."
    return GateFinding(name, Level.ASK, reason, grant, allowed_in="auto" if is_removal else "accept-edits")


def sensitive(path: Path, policy: Policy) -> GateFinding | None:
    if not policy.credentials.is_sensitive(path):
        return None
    name = policy.workspace.show(path)
    return GateFinding(name, Level.ASK, f"{name} may hold credentials, which asks in every mode.")


def control_folder(path: Path, workspace: Workspace) -> str | None:
    """`.git` or a folder of settings, if the path is in one."""
    holder = max(
        (f for f in workspace.folders if path.is_relative_to(f)), key=lambda f: len(f.parts), default=None
    )
    names = [part.lower() for part in path.relative_to(holder).parts] if holder else []
    return next((name for name in names if name in (".git", *SETTINGS_FOLDERS)), None)


def _controlling(path: Path, policy: Policy) -> GateFinding | None:
    folder, name = control_folder(path, policy.workspace), policy.workspace.show(path)
    if folder in SETTINGS_FOLDERS:
        return GateFinding(
            name, Level.ASK, f"{name} is part of bosun's own settings, which asks in every mode."
        )
    if folder and (policy.mode != "auto" or policy.confinement.is_on):
        return GateFinding(
            name, Level.ASK, f"{name} is inside .git, where a change can make git run a program."
        )
    return None
