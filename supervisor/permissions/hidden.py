"""The gate's verdict on what the sandbox hides: the rest of the home folder, and paths that rules deny."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from ..processes.profile import is_within, right_at
from ..remedies import OPEN_HIDDEN, Audience
from .files import sensitive
from .restrictions import path_rules, restricting_path
from .types import Facts, GateFinding, Level, Policy

_GRANT = re.compile(r"(?s)Read\((/.*)\)")
_UNGUARDED = "commands that can reach denied paths"
_FAILURE = re.compile(
    r"(?im)^.{0,500}(?:no such file|permission denied|not permitted|ENOENT|EACCES|not found|not exist"
    r"|cannot (?:open|access|find)|can't (?:open|cd)|does not appear to be|failed to (?:read|load)).{0,500}"
)
_QUOTED = re.compile(r"""['"`‘]([^'"`’\n]+)['"`’]""")  # noqa: RUF001
_MAX_FAILURES = 30


def opened_by(grants: Iterable[str]) -> list[str]:
    return sorted(found[1] for grant in grants if (found := _GRANT.fullmatch(grant)))


def is_hidden(path: Path, policy: Policy) -> bool:
    """For a path whose links are resolved."""
    return right_at(str(path), policy.visible) == "none"


def judge_hidden(facts: Facts, policy: Policy) -> Iterator[GateFinding]:
    for path in () if policy.is_disposable else facts.hidden:
        rules = path_rules(policy.rules, "allow", "read")
        if finding := sensitive(path, policy):
            yield finding
        if finding or any(rule.matches_path(path) for rule in rules):
            continue
        name = policy.workspace.show(path)
        reason = f"{name} is in the home folder, outside the workspace, which asks in every mode."
        remedy = f"add {name} to sandbox_read"
        if path in facts.wide:
            on_yes = "Yes opens all of it for this call."
            yield GateFinding(name, Level.ASK, reason, remedy=remedy, on_yes=on_yes)
        else:
            on_yes = "Yes opens it for this session."
            yield GateFinding(name, Level.ASK, reason, f"Read({path})", remedy, on_yes=on_yes, opens=True)


def judge_denied(facts: Facts, policy: Policy) -> Iterator[GateFinding]:
    """Where the sandbox cannot hold a rule, the command must not run unwatched."""
    command = facts.effects.command or ""
    for path in facts.swept[:3]:
        finding = restricting_path(path, "read", (), policy)
        reason = f"It reads a whole folder, and would print {policy.workspace.show(path)}."
        if finding and finding.level == Level.ASK:
            yield GateFinding(command, Level.ASK, f"{reason} {finding.reason}", is_ruled=True)
        else:
            yield GateFinding(command, Level.REWRITE, f"{reason} Use grep_files, or leave that out.")
    if facts.unguarded and _UNGUARDED not in policy.grants:
        names = ", ".join(policy.workspace.show(Path(path)) for path in facts.unguarded[:3])
        reason = f"This sandbox cannot keep the command from {names}, which asks in every mode."
        remedy = "narrow the deny rules" if policy.confinement.can_mask else "install bubblewrap"
        yield GateFinding(command, Level.ASK, reason, _UNGUARDED, remedy)


def remarks_on_hidden(output: str, facts: Facts, policy: Policy, audience: Audience) -> Iterator[str]:
    """To a command, a hidden path is only missing, and a masked one only empty."""
    show, masked = policy.workspace.show, facts.rules.masked
    failed_on = list(dict.fromkeys(_paths_in_failures(output[-20_000:], policy)))
    sweeps = [str(folder) for part in facts.script.parts for folder in part.sweeps] if facts.script else []
    if met := [
        show(Path(path))
        for path in masked
        if any(is_within(path, folder) for folder in sweeps)
        or any(is_within(str(p), path) for p in failed_on)
    ]:
        yield f"Hidden from this command by a deny rule: {', '.join(met[:5])}."
    if hidden := [
        show(path)
        for path in failed_on
        if is_hidden(path, policy) and path not in facts.hidden and os.path.exists(path)
    ]:
        yield (
            f"The sandbox hides the home folder, and with it {', '.join(hidden[:3])}. "
            + audience.advise(OPEN_HIDDEN)
        )


def _paths_in_failures(output: str, policy: Policy) -> Iterator[Path]:
    for line in _FAILURE.findall(output)[-_MAX_FAILURES:]:
        clauses = [*_QUOTED.findall(line), *line.split(": "), *re.findall(r"""[^\s'"`:,()]+""", line)]
        for name in (one.strip() for one in clauses if "/" in one and "\0" not in one):
            written = policy.home / name[2:] if name.startswith("~/") else policy.workspace.root / name
            yield Path(os.path.realpath(written))
