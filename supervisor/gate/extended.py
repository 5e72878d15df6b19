"""The gate's verdict where extensions come in: skills, MCP tools, settings, and what hooks have ruled."""

from msgspec.structs import replace

from ..extensions.hooks.rulings import Ruling
from .files import READ_ONLY
from .restrictions import restricting, sentence
from .verdicts import Facts, Finding, Level, Policy, Verdict


def judge_skill(name: str, tool: str, policy: Policy) -> Finding | None:
    return restricting(name, policy, lambda rule: rule.is_for(tool) and rule.matches_command(name))


def judge_external(facts: Facts, policy: Policy) -> Finding:
    tool = facts.tool
    if facts.effects.external == "reads":
        return Finding(tool, Level.ALLOW, "It only reads.")
    if policy.mode == "readonly":
        return Finding(tool, Level.DENY, READ_ONLY)
    for rule in policy.with_action("allow"):
        if rule.is_for(tool) and rule.pattern in (None, "*"):
            return Finding(tool, Level.ALLOW, sentence(f"allowed by {rule}"))
    if policy.mode == "auto":
        return Finding(tool, Level.ALLOW, "The mode is auto.")
    if tool in policy.grants:
        return Finding(tool, Level.ALLOW, f"You have allowed {tool}.")
    reason = "It runs in an MCP server: outside the sandbox, and beyond undo."
    return Finding(tool, Level.ASK, reason, tool, f"add {tool} to permissions.allow")


def judge_configuring(tool: str) -> Finding:
    return Finding(tool, Level.ASK, "It changes bosun's own settings, which asks in every mode.")


def overruled(verdict: Verdict, facts: Facts, ruling: Ruling) -> Verdict:
    """A hook can spare a question. It cannot lift a refusal, open the sandbox or change settings."""
    if ruling.decision == "ask":
        asked = Finding(facts.tool, Level.ASK, ruling.sentence("A question is wanted"))
        return replace(verdict, findings=(asked, *verdict.findings))
    is_the_persons = verdict.leaves_sandbox or facts.effects.configures
    is_held = ruling.is_claudes and any(finding.is_ruled for finding in verdict.findings)
    if ruling.decision != "allow" or verdict.level != Level.ASK or is_the_persons or is_held:
        return verdict
    return replace(verdict, findings=(Finding(facts.tool, Level.ALLOW, ruling.sentence("Allowed")),))
