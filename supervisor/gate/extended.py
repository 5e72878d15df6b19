"""The gate's verdict where extensions come in: skills, MCP tools, settings, and what hooks have ruled."""

from msgspec.structs import replace

from ..extensions.hooks.rulings import Ruling
from ..tools.mcp_names import MCP, name_for
from .files import READ_ONLY
from .restrictions import restricting, sentence, strictest
from .rules import Rule
from .verdicts import Facts, Finding, Level, Policy, Verdict


def judge_skill(name: str, tool: str, policy: Policy) -> Finding | None:
    return restricting(name, policy, lambda rule: rule.is_for(tool) and rule.matches_command(name))


def judge_external(facts: Facts, policy: Policy) -> Finding:
    tool, server = facts.tool, facts.effects.server
    name = name_for(server, "resources") if server else tool

    def restricts(rule: Rule) -> bool:
        """Arguments are not matched, so a rule with a pattern errs on the safe side."""
        return rule.is_for(name) and rule.text.startswith(MCP)

    restriction = restricting(tool, policy, restricts)
    return strictest([restriction, unruled := _judge_unruled(facts, policy)]) or unruled


def _judge_unruled(facts: Facts, policy: Policy) -> Finding:
    tool = facts.tool
    if facts.effects.external == "reads":
        return Finding(tool, Level.ALLOW, "It only reads.")
    if policy.mode == "readonly":
        return Finding(tool, Level.DENY, READ_ONLY)
    for rule in policy.with_action("allow"):
        if rule.is_for(tool) and rule.pattern in (None, "*"):
            return Finding(tool, Level.ALLOW, sentence(f"allowed by {rule}"))
    remedy = f"add {tool} to permissions.allow"
    if facts.effects.is_local and policy.workspace.isolations:
        reason = "Its server works in your own folder, not in this helper's worktree."
        return Finding(tool, Level.ASK, reason, remedy=remedy)
    if policy.mode == "auto":
        return Finding(tool, Level.ALLOW, "The mode is auto.")
    if tool in policy.grants:
        return Finding(tool, Level.ALLOW, f"You have allowed {tool}.")
    reason = "It runs in an MCP server, outside the sandbox. Undo covers only the workspace."
    return Finding(tool, Level.ASK, reason, tool, remedy)


def judge_configuring(tool: str) -> Finding:
    return Finding(tool, Level.ASK, "It changes bosun's own settings, which asks in every mode.")


def overruled(verdict: Verdict, facts: Facts, ruling: Ruling) -> Verdict:
    """A hook can spare a question. It cannot lift a refusal, open the sandbox or change settings."""
    if ruling.decision == "ask":
        asked = Finding(facts.tool, Level.ASK, ruling.sentence("Approval is required"))
        return replace(verdict, findings=(asked, *verdict.findings))
    is_the_persons = verdict.leaves_sandbox or facts.effects.configures
    is_held = ruling.is_claudes and any(finding.is_ruled for finding in verdict.findings)
    if ruling.decision != "allow" or verdict.level != Level.ASK or is_the_persons or is_held:
        return verdict
    return replace(verdict, findings=(Finding(facts.tool, Level.ALLOW, ruling.sentence("Allowed")),))
