"""The permission decision: a pure function from a call's effects, the rules and the mode to a verdict.

For each part of a call, the first of these that applies decides: a deny rule; read-only mode; an ask rule; a
sensitive path; leaving the sandbox; danger; only reading; an allow rule or an earlier answer; the mode.
"""

from msgspec.structs import replace

from ..processes.profile import Access
from ..tool_names.mcp import MCP, mcp_tool_name
from .commands import judge_script, judge_typing
from .files import READ_ONLY, control_folder, judge_change, judge_read
from .hidden import judge_denied, judge_hidden
from .hook_decision import HookDecision
from .hosts import judge_host
from .restrictions import allowing, restricting, restricting_tool, sentence, strictest
from .rules import Rule
from .subagents import against_isolation, judge_role
from .types import Facts, GateFinding, Level, Policy, Verdict


def access_for(facts: Facts, policy: Policy) -> Access:
    """Sensitive and hidden paths always ask, so those of a call that goes ahead have been approved."""
    effects, script = facts.effects, facts.script
    reads = tuple(path for part in script.parts for path in part.named) if script else effects.reads
    is_sensitive = policy.credentials.is_sensitive
    # Reading shares the file worker that writes, which saves a process, unless it may need another /tmp.
    is_in_tmp = any(path.is_relative_to("/tmp") and not policy.workspace.holds(path) for path in reads)
    shares_a_worker = not script and policy.mode != "readonly" and not is_in_tmp
    return Access(
        writes=shares_a_worker or not facts.only_reads,
        is_command=script is not None,
        is_all_git=bool(
            script and script.is_resolved and all(one.git or not one.not_a_read for one in script.parts)
        ),
        reads=reads,
        approved_reads=tuple(filter(is_sensitive, dict.fromkeys((*reads, *facts.hidden)))),
        approved_writes=tuple(
            path
            for path in effects.changed_paths
            if is_sensitive(path) or control_folder(path, policy.workspace)
        ),
        opened=tuple(
            sorted({*facts.opened, *(str(path) for path in facts.hidden if not is_sensitive(path))})
        ),
        rules=facts.rules,
    )


def judge_skill(name: str, tool: str, policy: Policy) -> GateFinding | None:
    return restricting(name, policy, lambda rule: rule.is_for(tool) and rule.matches_command(name))


def judge_external(facts: Facts, policy: Policy) -> GateFinding:
    tool, server = facts.tool, facts.effects.server
    name = mcp_tool_name(server, "resources") if server else tool

    def restricts(rule: Rule) -> bool:
        """Arguments are not matched, so a rule with a pattern errs on the safe side."""
        return rule.is_for(name) and rule.text.startswith(MCP)

    restriction = restricting(tool, policy, restricts)
    return strictest([restriction, unruled := _judge_unruled(facts, policy)]) or unruled


def _judge_unruled(facts: Facts, policy: Policy) -> GateFinding:
    tool = facts.tool
    if facts.effects.external == "reads":
        return GateFinding(tool, Level.ALLOW, "It only reads.")
    if policy.mode == "readonly":
        return GateFinding(tool, Level.DENY, READ_ONLY)
    for rule in policy.with_action("allow"):
        if rule.is_for(tool) and rule.pattern in (None, "*"):
            return GateFinding(tool, Level.ALLOW, sentence(f"allowed by {rule}"))
    remedy = allowing(tool)
    if facts.effects.is_local and policy.workspace.isolations:
        reason = "Its server works in your own folder, not in this subagent's worktree."
        return GateFinding(tool, Level.ASK, reason, remedy=remedy)
    if policy.mode == "auto":
        return GateFinding(tool, Level.ALLOW, "The mode is auto.")
    if tool in policy.grants:
        return GateFinding(tool, Level.ALLOW, f"You have allowed {tool}.")
    reason = "It runs in an MCP server, outside the sandbox. Undo covers only the workspace."
    return GateFinding(tool, Level.ASK, reason, tool, remedy, allowed_in="auto")


def judge_configuring(tool: str) -> GateFinding:
    return GateFinding(tool, Level.ASK, "It changes bosun's own settings, which asks in every mode.")


def overruled(verdict: Verdict, facts: Facts, decision: HookDecision) -> Verdict:
    """A hook can spare a question. It cannot lift a refusal, open the sandbox or change settings."""
    if decision.action == "ask":
        asked = GateFinding(facts.tool, Level.ASK, decision.sentence("Approval is required"))
        return replace(verdict, findings=(asked, *verdict.findings))
    needs_the_user = verdict.leaves_sandbox or facts.effects.configures
    is_held = decision.is_claudes and any(finding.is_ruled for finding in verdict.findings)
    if decision.action != "allow" or verdict.level != Level.ASK or needs_the_user or is_held:
        return verdict
    return replace(verdict, findings=(GateFinding(facts.tool, Level.ALLOW, decision.sentence("Allowed")),))


def decide(facts: Facts, policy: Policy) -> Verdict:
    effects = facts.effects
    if objection := against_isolation(facts, policy):
        return Verdict((GateFinding(facts.tool, Level.REWRITE, objection),))
    if facts.script:
        verdict = judge_script(facts, facts.script, policy)
        hidden = () if verdict.leaves_sandbox else judge_hidden(facts, policy)
        return replace(verdict, findings=(*verdict.findings, *hidden, *judge_denied(facts, policy)))
    findings = [
        judge_role(effects.role, facts.tool, policy) if effects.role else None,
        restricting_tool(facts.tool, policy),
        *(judge_read(path, facts.tool, policy) for path in dict.fromkeys((*effects.reads, *facts.names))),
        *judge_hidden(facts, policy),
        *(judge_change(path, facts, policy) for path in effects.changed_paths),
        judge_host(effects.host, facts.tool, policy, effects.query, facts.is_own_port)
        if effects.host
        else None,
        judge_typing(*effects.typed, facts, policy) if effects.typed else None,
        judge_skill(effects.skill, facts.tool, policy) if effects.skill else None,
        judge_external(facts, policy) if effects.external else None,
        judge_configuring(facts.tool) if effects.configures else None,
    ]
    return Verdict(tuple(filter(None, findings)))
