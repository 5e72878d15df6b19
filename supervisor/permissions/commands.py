"""The gate's verdict on a shell command, part by part, and on what is typed at a running program."""

from collections.abc import Iterable
from pathlib import Path

from ..settings.hosts import host_of
from ..shell_analysis.script import Need, Part, Script
from .files import READ_ONLY, control_folder, sensitive
from .restrictions import allowing, restricting, restricting_host, restricting_path, sentence, strictest
from .rules import ANY_NETWORK_TOOL, OUTSIDE, Rule
from .types import ASKS_TO_LEAVE, MAY_CHANGE, Facts, GateFinding, Level, Policy, Verdict


def judge_typing(name: str, text: str, facts: Facts, policy: Policy) -> GateFinding:
    parts = facts.typed.parts if facts.typed else ()
    lines = [
        *map(str.strip, text.splitlines()),
        *(form for part in parts for form in (part.text, *part.spellings)),
    ]

    def restricts(rule: Rule) -> bool:
        as_commands = rule.is_for("run_command") and any(map(rule.matches_command, lines))
        return as_commands or (rule.is_for(facts.tool) and rule.matches_command(name))

    refusal = GateFinding(name, Level.DENY, READ_ONLY) if policy.mode == "readonly" else None
    outside = GateFinding(name, Level.ASK, f"{name} runs outside the sandbox, which asks in every mode.")
    obstacles = [restricting(name, policy, restricts), refusal, *[outside] * facts.effects.outside_sandbox]
    if obstacle := strictest(obstacles):
        return obstacle
    for rule in policy.with_action("allow"):
        if rule.is_for(facts.tool) and rule.matches_command(name):
            return GateFinding(name, Level.ALLOW, sentence(f"allowed by {rule}"))
    if policy.trusts_the_sandbox:
        return GateFinding(name, Level.ALLOW, f"The mode is {policy.mode}.")
    if (grant := f"{facts.tool}({name})") in policy.grants:
        return GateFinding(name, Level.ALLOW, f"You have allowed {grant}.")
    reason = f"{name} may do anything with what is typed."
    return GateFinding(name, Level.ASK, reason, grant, allowing(grant), allowed_in="auto")


def is_allowed_outside(facts: Facts, rules: Iterable[Rule]) -> bool:
    """Whether the user's rules cover all of the command that does more than read."""
    opening = [rule for rule in rules if rule.action == "allow" and rule.is_users and OUTSIDE in rule.tools]
    changes = [part.text for part in facts.script.parts if part.not_a_read] if facts.script else []
    return bool(changes) and all(any(rule.matches_command(text) for rule in opening) for text in changes)


_SHELL = "run_command"
_UNJUDGED = "There are rules on hosts, and no sandbox on this machine can hold a command to them."
_ON_ITS_OWN = (
    " The command names that program, and part of it cannot be resolved before it runs. "
    "Run that program on its own, with its arguments written out."
)


def judge_script(facts: Facts, script: Script, policy: Policy) -> Verdict:
    return _Judge(facts, script, policy).verdict()


class _Judge:
    def __init__(self, facts: Facts, script: Script, policy: Policy) -> None:
        self._facts, self._script, self._policy = facts, script, policy
        self._why_outside = self._reason_to_leave() if policy.confinement.is_on else None
        leaves = self._why_outside or any(map(self._reason_to_leave_alone, script.parts))
        self._tools = (facts.tool, _SHELL, *([OUTSIDE] if leaves else []))

    def verdict(self) -> Verdict:
        findings = [*map(self._judge_part, self._script.parts), *self._judge_whole()]
        return Verdict(tuple(filter(None, findings)), leaves_sandbox=bool(self._why_outside))

    def _judge_whole(self) -> list[GateFinding | None]:
        script, policy, confinement = self._script, self._policy, self._policy.confinement
        command = script.command.strip()
        findings = [
            restricting(command, policy, lambda r: r.is_for(*self._tools) and r.matches_command(command))
        ]
        if not script.is_resolved:
            findings.append(restricting(command, policy, self._may_be_built, _ON_ITS_OWN))
        if confinement.is_required and not confinement.is_on:
            reason = "The setting sandbox is require, and no sandbox works on this machine."
            findings.append(GateFinding(command, Level.DENY, reason))
        if script.unparsed:
            level = Level.DENY if policy.mode == "readonly" else Level.ASK
            reason = f"The command cannot be parsed ({script.unparsed}). Simplify it, or put it in a script."
            findings.append(GateFinding(command, level, reason))
        return findings

    def _may_be_built(self, rule: Rule) -> bool:
        return rule.is_for(*self._tools) and rule.program in self._script.mentions

    def _judge_part(self, part: Part) -> GateFinding:
        policy = self._policy
        is_change = part.not_a_read or self._facts.effects.handles_secrets or self._why_outside
        obstacles = [
            restricting(part.text, policy, lambda rule: self._restricts(rule, part)),
            *(restricting_path(path, "read", (), policy) for path in part.named),
            *(restricting_path(path, "remove", (), policy) for path in part.destroys),
            *(restricting_host(h, (ANY_NETWORK_TOOL,), policy) for url in part.urls if (h := host_of(url))),
            self._refusal(part) if is_change else None,
            *(sensitive(path, policy) for path in part.named),
        ]
        if obstacle := strictest(obstacles):
            return GateFinding(part.text, obstacle.level, obstacle.reason, is_ruled=obstacle.is_ruled)
        if self._why_outside:
            return self._judge_outside(part, self._why_outside)
        if why := self._reason_to_leave_alone(part):
            if policy.trusts_the_sandbox and len(self._script.parts) > 1 and not part.hazard:
                return GateFinding(part.text, Level.ALLOW, "It is judged when it runs.")
            return self._judge_outside(part, why)
        if danger := self._danger(part):
            return self._granted(part, self._exactly) or GateFinding(
                part.text, Level.ASK, f"It {danger}, which asks in every mode.", self._exactly
            )
        return (
            self._judge_change(part) if is_change else GateFinding(part.text, Level.ALLOW, "It only reads.")
        )

    def _restricts(self, rule: Rule, part: Part) -> bool:
        return rule.is_for(*self._tools) and any(map(rule.matches_command, (part.text, *part.spellings)))

    def _refusal(self, part: Part) -> GateFinding | None:
        if self._policy.mode == "readonly":
            why = f" {MAY_CHANGE}{part.not_a_read}." if part.not_a_read else ""
            return GateFinding(part.text, Level.DENY, READ_ONLY + why)
        if (
            why := self._why_outside or self._reason_to_leave_alone(part)
        ) and self._policy.confinement.is_required:
            reason = f"{why} The setting sandbox is require, so nothing runs outside it."
            return GateFinding(part.text, Level.DENY, reason)
        return None

    def _judge_change(self, part: Part) -> GateFinding:
        tool, policy = self._facts.tool, self._policy
        # Allowing a program is not the same as handing it secrets.
        tools = (tool,) if self._facts.effects.handles_secrets else (tool, _SHELL)
        for rule in policy.with_action("allow"):
            if rule.is_for(*tools) and rule.matches_command(part.text):
                return GateFinding(part.text, Level.ALLOW, sentence(f"allowed by {rule}"))
        if policy.trusts_the_sandbox and not policy.confinement.leaves_hosts_unjudged:
            return GateFinding(part.text, Level.ALLOW, f"The mode is {policy.mode}.")
        wide, family = (part.tool, part.family) if _SHELL in tools else (None, None)
        grants = filter(None, (wide, family, family and family.partition(" ")[0]))
        reason = f"{MAY_CHANGE}{part.not_a_read}." if part.not_a_read else "It handles secrets."
        pattern = f"{family} *" if family and part.text.startswith(family) else part.text
        remedy, mode = allowing(f"{tool}({pattern})"), "auto"
        if policy.trusts_the_sandbox:
            reason, remedy, mode = _UNJUDGED, f"install bubblewrap, or {remedy}", None
        return self._granted(part, self._exactly, *grants) or GateFinding(
            part.text, Level.ASK, reason, wide or family or self._exactly, remedy, allowed_in=mode
        )

    def _judge_outside(self, part: Part, why: str) -> GateFinding:
        if not part.not_a_read and not self._script.only_reads:
            return GateFinding(part.text, Level.ALLOW, "It only reads.")
        if part.git and self._why_outside and self._facts.has_own_hooks:
            return GateFinding(
                part.text, Level.ASK, f"{why} So would this repository's hooks, which can be edited."
            )
        danger = self._danger(part)
        for rule in self._policy.with_action("allow"):
            if rule.is_users and OUTSIDE in rule.tools and rule.matches_command(part.text) and not danger:
                return GateFinding(part.text, Level.ALLOW, sentence(f"allowed outside the sandbox by {rule}"))
        exactly = f"{OUTSIDE}({self._exactly})"
        # Approving `make && git push` must not give make a lasting way out.
        is_the_cause = part.need or sum(bool(one.not_a_read) for one in self._script.parts) <= 1
        has_family = part.family and is_the_cause and not danger and not self._facts.effects.handles_secrets
        grant = f"{OUTSIDE}({part.family})" if has_family else exactly
        reason = f"It {danger}, and would run outside the sandbox." if danger else why
        remedy = "" if danger else allowing(f"{OUTSIDE}({f'{part.family} *' if has_family else part.text})")
        return self._granted(part, grant, exactly) or GateFinding(part.text, Level.ASK, reason, grant, remedy)

    def _granted(self, part: Part, *grants: str) -> GateFinding | None:
        given = next((grant for grant in grants if grant in self._policy.grants), None)
        return GateFinding(part.text, Level.ALLOW, f"You have allowed {given}.") if given else None

    @property
    def _exactly(self) -> str:
        """The whole text, since what a part does can depend on a pipe or a `cd` before it."""
        command = self._script.command.strip()
        return f"{self._facts.tool}({command})" if self._facts.effects.handles_secrets else command

    def _reason_to_leave(self) -> str | None:
        if self._facts.effects.outside_sandbox:
            if self._policy.workspace.isolations:
                return "It asks to run outside the sandbox, where this subagent can also change your files."
            return ASKS_TO_LEAVE
        for part in self._script.parts:
            if (need := self._unmet_need(part)) and need.program not in self._policy.confinement.brokered:
                return f"It needs {need.what}, so it would run outside the sandbox."
            if harm := self._harm_to_paths(part):
                return f"It {harm}, and would run outside the sandbox."
        return None

    def _reason_to_leave_alone(self, part: Part) -> str | None:
        """For a program that the broker runs, while the rest of the command stays inside."""
        if (need := self._unmet_need(part)) and need.program in self._policy.confinement.brokered:
            return f"It needs {need.what}, so that step would run outside the sandbox."
        return None

    def _unmet_need(self, part: Part) -> Need | None:
        opened = self._policy.confinement.opened
        return (
            part.need if part.need and not any(path.endswith(part.need.met_by) for path in opened) else None
        )

    def _danger(self, part: Part) -> str | None:
        if self._policy.is_disposable:
            return part.hazard if part.reaches_beyond else None
        return part.hazard or self._harm_to_paths(part)

    def _harm_to_paths(self, part: Part) -> str | None:
        workspace = self._policy.workspace
        for path in part.destroys:
            if folder := control_folder(path, workspace):
                return f"changes {workspace.show(path)}, which is part of {folder}"
            if path in workspace.folders and any(form.startswith("rm ") for form in part.spellings[:1]):
                return f"removes all of {path}"
            # The kernel refuses a new file out there, and there is nothing to ask about.
            is_stopped = (
                self._policy.confinement.is_on and _is_redirection(part) and path in self._facts.absent
            )
            if not (is_stopped or self._is_expendable(path)):
                return f"changes {workspace.show(path)}, outside the workspace"
        return None

    def _is_expendable(self, path: Path) -> bool:
        policy = self._policy
        precious = (policy.home, *policy.workspace.folders)
        if policy.workspace.holds(path) or any(map(path.is_relative_to, policy.confinement.writable)):
            return True
        if path.is_relative_to(policy.home) or any(folder.is_relative_to(path) for folder in precious):
            return False
        return any(path.is_relative_to(folder) for folder in policy.temporary)


def _is_redirection(part: Part) -> bool:
    return part.text.lstrip("0123456789&").startswith(">")
