"""Authorizing a tool call: taking it through the permission gate, which asks nobody."""

import msgspec

from ...protocol.conversation import SandboxSide
from ...protocol.events import Notice
from ..execution.executor import Executor
from ..permissions.decide import access_for, decide, overruled
from ..permissions.hook_decision import HookDecision
from ..permissions.rules import Rule
from ..permissions.subagents import against_roles
from ..permissions.types import Effects, Facts, GateFinding, Level, Policy, Verdict
from ..processes.profile import Profile
from .base import Tool, ToolContext


class Authorization(msgspec.Struct, frozen=True):
    facts: Facts
    policy: Policy
    verdict: Verdict
    granted: frozenset[str]  # All that was, when the call was judged.

    @property
    def side(self) -> SandboxSide | None:
        if not (self.facts.script and self.policy.confinement.is_on):
            return None
        return "outside" if self.verdict.leaves_sandbox else "inside"

    @property
    def may_change(self) -> bool:
        return not self.facts.only_reads and self.verdict.level <= Level.ASK

    @property
    def asked_about(self) -> frozenset[str]:
        """The parts of its command that need approval, in each spelling."""
        texts = {finding.subject for finding in self.verdict.findings if finding.level == Level.ASK}
        parts = self.facts.script.parts if self.facts.script else ()
        return frozenset(
            form for part in parts if part.text in texts for form in (part.text, *part.spellings)
        )

    async def profile(self, executor: Executor) -> Profile | None:
        if self.verdict.leaves_sandbox:
            return None
        return await executor.profile(access_for(self.facts, self.policy))


async def authorize_tool(
    tool: Tool, call: ToolContext, decision: HookDecision | None = None
) -> Authorization:
    """With what hooks have decided."""
    authorization = await authorize(tool.own_name(), tool.effects(call.paths), call)
    if not decision or (call.permissions.turn_mode == "init" and decision.action == "allow"):
        return authorization
    verdict = overruled(authorization.verdict, authorization.facts, decision)
    return msgspec.structs.replace(authorization, verdict=verdict)


async def authorize(tool: str, effects: Effects, call: ToolContext) -> Authorization:
    permissions = call.permissions
    policy = await permissions.policy(call.workspace)
    granted = policy.grants
    if permissions.turn_mode == "init":
        policy = _for_agents_md(policy, is_attended=call.frontend.attendance != "nobody")
    if effects.command is not None and (warning := call.executor.sandbox.take_warning(call.settings)):
        await call.frontend.emit(Notice(warning))
    facts = await permissions.gate.facts(tool, effects, call.paths.names, policy)
    verdict = against_roles(facts, permissions.roles) or decide(facts, policy)
    is_own_check = effects.is_check and effects.command == call.config.main.settings.check_command
    if is_own_check and permissions.mode == "build" and _only_lacks_approval(verdict):
        verdict = Verdict((GateFinding(tool, Level.ALLOW, "It is the setting check_command."),))
    return Authorization(facts, policy, verdict, granted)


def _only_lacks_approval(verdict: Verdict) -> bool:
    """A check runs what the model has written, so leaving the sandbox still asks. So does an ask rule."""
    is_held = verdict.leaves_sandbox or any(finding.is_ruled for finding in verdict.findings)
    return verdict.level == Level.ASK and not is_held


def _for_agents_md(policy: Policy, *, is_attended: bool) -> Policy:
    """Every change is shown first. With nobody to see it, the command itself approves that one file."""
    rules = [rule for rule in policy.rules if rule.action != "allow"]
    if not is_attended:
        tools = ("write_file", "edit_file", "multi_edit", "apply_patch")
        path = (policy.workspace.root / "AGENTS.md").resolve()  # It is often a link to CLAUDE.md.
        if policy.workspace.holds(path):
            rules.append(Rule("allow", "AGENTS.md", "/init", tools, str(path), ("/",)))
    return msgspec.structs.replace(policy, rules=rules, grants=frozenset[str]())
