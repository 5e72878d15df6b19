"""Taking one call through the gate, up to the point where it may run."""

from collections.abc import Awaitable, Callable

import msgspec

from ...protocol.conversation import Side
from ...protocol.events import Diff, Notice
from ..agent.state import Session
from ..checkpoints.coverage import warning_for
from ..errors import ToolError
from ..hooks.output import HookDecision
from ..permissions.decide import access_for, decide, overruled
from ..permissions.files import READ_ONLY
from ..permissions.roles import against_roles
from ..permissions.rules import Rule
from ..permissions.types import Effects, Facts, Finding, Level, Policy, Verdict
from ..processes.profile import Profile
from ..workspace.paths import Paths
from .approval_prompt import refusal_when_alone, seek_approval


class Passage(msgspec.Struct, frozen=True):
    session: Session
    facts: Facts
    policy: Policy
    verdict: Verdict
    granted: frozenset[str] = frozenset()  # All that was, when the call was judged.

    @property
    def side(self) -> Side | None:
        if not (self.facts.script and self.policy.confinement.is_on):
            return None
        return "outside" if self.verdict.leaves_sandbox else "inside"

    def under(self, ruling: HookDecision) -> "Passage":
        if self.session.errand == "init" and ruling.decision == "allow":
            return self
        return msgspec.structs.replace(self, verdict=overruled(self.verdict, self.facts, ruling))

    async def profile(self) -> Profile | None:
        if self.verdict.leaves_sandbox:
            return None
        session = self.session
        return await session.sandbox.profile(
            access_for(self.facts, self.policy), session.settings, session.workspace
        )

    async def refusal(
        self, call_id: str, subject: str, preview: Callable[[], Awaitable[tuple[Diff, ...]]]
    ) -> str | None:
        """Why the call may not run, after asking the person if need be."""
        verdict = self.verdict
        if verdict.level == Level.DENY:
            return verdict.reason.replace(READ_ONLY, _why_read_only(self.session))
        if verdict.level == Level.REWRITE:
            raise ToolError(f"Nothing was run. {verdict.reason}")
        if verdict.level == Level.ALLOW:
            return None
        if self.session.attendance == "nobody":
            return (
                "Only AGENTS.md may be changed."
                if self.session.errand == "init"
                else refusal_when_alone(verdict)
            )
        try:
            diffs = await preview()
        except ToolError:
            # An edit that misses is not worth a question. But the complaint quotes the file, so where that
            # is guarded, the person is asked first.
            if verdict.grants:
                raise
            diffs = ()
        destroyed = (
            [path for part in self.facts.script.parts for path in part.destroys] if self.facts.script else []
        )
        warning = warning_for([*self.facts.effects.changed_paths, *destroyed], self.session.workspace)
        return await seek_approval(
            self.session, call_id, self.facts.tool, subject, verdict, diffs, warning, self.granted
        )


async def approach(session: Session, tool: str, effects: Effects, paths: Paths) -> Passage:
    policy = await session.gate.policy(session.settings_in_force, session.workspace)
    granted = policy.grants
    if session.errand == "init":
        policy = _for_agents_md(policy, is_attended=session.attendance != "nobody")
    if effects.command is not None and (warning := session.sandbox.take_warning(session.settings)):
        await session.emit(Notice(warning))
    facts = await session.gate.facts(tool, effects, paths.names, policy)
    verdict = against_roles(facts, session.roles) or decide(facts, policy)
    is_own_check = effects.is_check and effects.command == session.main.settings.check_command
    if is_own_check and session.mode == "build" and _only_lacks_approval(verdict):
        verdict = Verdict((Finding(tool, Level.ALLOW, "It is the setting check_command."),))
    return Passage(session, facts, policy, verdict, granted)


def _only_lacks_approval(verdict: Verdict) -> bool:
    """A check runs what the model has written, so leaving the sandbox still asks. So does an ask rule."""
    is_held = verdict.leaves_sandbox or any(finding.is_ruled for finding in verdict.findings)
    return verdict.level == Level.ASK and not is_held


def _why_read_only(session: Session) -> str:
    role = next((role for role in session.roles if role.at_most == "readonly"), None)
    if session.settings.permission == "readonly":
        return READ_ONLY
    if role and not session.errand:
        return f"The agent {role.name} is read-only here."
    if session.errand == "research":
        return "This helper is read-only."
    return f"The {session.errand or session.main.mode} mode is read-only."


def _for_agents_md(policy: Policy, *, is_attended: bool) -> Policy:
    """Every change is shown first. With nobody to see it, the command itself approves that one file."""
    rules = [rule for rule in policy.rules if rule.action != "allow"]
    if not is_attended:
        tools = ("write_file", "edit_file", "multi_edit", "apply_patch")
        path = (policy.workspace.root / "AGENTS.md").resolve()  # It is often a link to CLAUDE.md.
        if policy.workspace.holds(path):
            rules.append(Rule("allow", "AGENTS.md", "/init", tools, str(path), ("/",)))
    return msgspec.structs.replace(policy, rules=rules, grants=frozenset[str]())
