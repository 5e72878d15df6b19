"""The gate: a pure function from a call's effects, the rules and the mode to a verdict.

For each part of a call, the first of these that applies decides: a deny rule; read-only mode; an ask rule; a
sensitive path; leaving the sandbox; danger; only reading; an allow rule or an earlier answer; the mode.
"""

from .commands import judge_script
from .extended import judge_configuring, judge_external, judge_skill
from .files import judge_change, judge_read
from .helpers import against_isolation, judge_role
from .restrictions import restricting, restricting_tool, sentence
from .rules import ANY_NETWORK_TOOL, Rule
from .typed import judge_typing
from .verdicts import Facts, Finding, Level, Policy, Verdict


def decide(facts: Facts, policy: Policy) -> Verdict:
    effects = facts.effects
    if objection := against_isolation(facts, policy):
        return Verdict((Finding(facts.tool, Level.REWRITE, objection),))
    if facts.script:
        return judge_script(facts, facts.script, policy)
    findings = [
        judge_role(effects.role, facts.tool, policy) if effects.role else None,
        restricting_tool(facts.tool, policy),
        *(judge_read(path, facts.tool, policy) for path in dict.fromkeys((*effects.reads, *facts.names))),
        *(judge_change(path, facts, policy) for path in effects.changed_paths),
        judge_host(effects.host, facts.tool, policy, effects.query) if effects.host else None,
        judge_typing(*effects.typed, facts, policy) if effects.typed else None,
        judge_skill(effects.skill, facts.tool, policy) if effects.skill else None,
        judge_external(facts, policy) if effects.external else None,
        judge_configuring(facts.tool) if effects.configures else None,
    ]
    return Verdict(tuple(filter(None, findings)))


def judge_host(host: str, tool: str, policy: Policy, query: str | None = None) -> Finding:
    def applies(rule: Rule) -> bool:
        if query is not None and rule.is_for(tool):
            return rule.matches_command(query)
        return rule.is_for(tool, ANY_NETWORK_TOOL) and rule.matches_host(host)

    if restriction := restricting(host, policy, applies):
        return restriction
    for rule in policy.with_action("allow"):
        if applies(rule):
            return Finding(host, Level.ALLOW, sentence(f"allowed by {rule}"))
    if policy.grants & {f"fetch {host}", "fetch *"}:
        return Finding(host, Level.ALLOW, "You have allowed this host.")
    if policy.mode == "auto":
        return Finding(host, Level.ALLOW, "The mode is auto.")
    remedy = f"add {host} to network.allow"
    return Finding(host, Level.ASK, f"It sends a request to {host}.", f"fetch {host}", remedy)
