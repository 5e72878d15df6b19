"""The gate's verdict on what is typed at a running program. That may be a shell, so it can do anything."""

from .files import READ_ONLY
from .restrictions import restricting, sentence, strictest
from .rules import Rule
from .verdicts import Facts, Finding, Level, Policy


def judge_typing(name: str, text: str, facts: Facts, policy: Policy) -> Finding:
    parts = facts.typed.parts if facts.typed else ()
    lines = [
        *map(str.strip, text.splitlines()),
        *(form for part in parts for form in (part.text, *part.spellings)),
    ]

    def restricts(rule: Rule) -> bool:
        as_commands = rule.is_for("run_command") and any(map(rule.matches_command, lines))
        return as_commands or (rule.is_for(facts.tool) and rule.matches_command(name))

    refusal = Finding(name, Level.DENY, READ_ONLY) if policy.mode == "readonly" else None
    outside = Finding(name, Level.ASK, f"{name} runs outside the sandbox, which asks in every mode.")
    obstacles = [restricting(name, policy, restricts), refusal, *[outside] * facts.effects.outside_sandbox]
    if obstacle := strictest(obstacles):
        return obstacle
    for rule in policy.with_action("allow"):
        if rule.is_for(facts.tool) and rule.matches_command(name):
            return Finding(name, Level.ALLOW, sentence(f"allowed by {rule}"))
    if policy.mode == "auto":
        return Finding(name, Level.ALLOW, "The mode is auto.")
    if (grant := f"{facts.tool}({name})") in policy.grants:
        return Finding(name, Level.ALLOW, f"You have allowed {grant}.")
    remedy = f"pass --permission-mode auto, or allow {grant}"
    return Finding(name, Level.ASK, f"{name} may do anything with what is typed.", grant, remedy)
