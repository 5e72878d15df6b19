"""The gate: a pure function from a call's effects, the rules and the mode to a verdict.

For each part of a call, the first of these that applies decides: a deny rule; read-only mode; an ask rule; a
sensitive path; leaving the sandbox; danger; only reading; an allow rule or an earlier answer; the mode.
"""

from .commands import judge_script
from .files import judge_change, judge_read
from .helpers import against_isolation, judge_role
from .restrictions import restricting_host, restricting_tool, sentence
from .rules import ANY_NETWORK_TOOL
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
        _judge_host(effects.host, facts.tool, policy) if effects.host else None,
    ]
    return Verdict(tuple(filter(None, findings)))


def _judge_host(host: str, tool: str, policy: Policy) -> Finding:
    if restriction := restricting_host(host, (tool, ANY_NETWORK_TOOL), policy):
        return restriction
    for rule in policy.with_action("allow"):
        if rule.is_for(tool, ANY_NETWORK_TOOL) and rule.matches_host(host):
            return Finding(host, Level.ALLOW, sentence(f"allowed by {rule}"))
    if policy.grants & {f"fetch {host}", "fetch *"}:
        return Finding(host, Level.ALLOW, "You have allowed this host.")
    if policy.mode == "auto":
        return Finding(host, Level.ALLOW, "The mode is auto.")
    remedy = f"add {host} to network.allow"
    return Finding(host, Level.ASK, f"It sends a request to {host}.", f"fetch {host}", remedy)
