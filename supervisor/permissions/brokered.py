"""The gate's verdict on what a running command asks of the git broker."""

from itertools import filterfalse
from pathlib import Path

from msgspec.structs import replace

from ..shell_analysis.script import Need, Script
from .commands import judge_script
from .restrictions import allowing
from .rules import OUTSIDE
from .types import Effects, Facts, GateFinding, Level, Policy, Verdict


def judge_call(script: Script, policy: Policy, need: Need | None, *, hazard: str | None) -> Verdict:
    """The command itself has been allowed, which leaves rules, danger and leaving the sandbox."""
    program = script.command.partition(" ")[0]
    parts = [part for part in script.parts if part.text.startswith(program)][:1]
    parts = [
        replace(part, destroys=(), urls=(), need=need, hazard=hazard, not_a_read="it runs") for part in parts
    ]
    if program == "git":  # It stays in the sandbox, and what it prints is redacted.
        is_sensitive = policy.credentials.is_sensitive
        parts = [replace(part, named=tuple(filterfalse(is_sensitive, part.named))) for part in parts]
    facts = Facts("run_command", Effects(command=script.command))
    confinement = replace(policy.confinement, leaves_hosts_unjudged=False)
    unattended = replace(policy, mode="auto", confinement=confinement)
    return judge_script(facts, replace(script, parts=tuple(parts)), unattended)


def judge_installing(what: str, commands: list[str], policy: Policy) -> Verdict:
    """It would run outside the sandbox, so a rule that lets the command go there covers it."""
    rules = [rule for rule in policy.with_action("allow") if rule.is_users and OUTSIDE in rule.tools]
    if not policy.confinement.is_required and any(
        rule.matches_command(one) for rule in rules for one in commands or [""]
    ):
        return Verdict(())
    reason = "It may make a program run later, outside the sandbox."
    remedy = "do it themselves" + "".join(
        ", or " + allowing(f"{OUTSIDE}({one[:200]})") for one in commands[:1]
    )
    return Verdict((GateFinding(what, Level.ASK, reason, remedy=remedy),))


def judge_destroying(path: Path, policy: Policy) -> Verdict:
    name = policy.workspace.show(path)
    reason = f"It deletes or rewrites {name}, which can destroy history. That asks in every mode."
    return Verdict((GateFinding(name, Level.ASK, reason),))
