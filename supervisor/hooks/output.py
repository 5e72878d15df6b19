"""Parsing a hook's output and exit code into a decision."""

import json
import re
from typing import Any

import msgspec
from msgspec.structs import replace

from ...protocol.text import headline, valid_text
from ..permissions.hook_decision import Decision, HookDecision
from ..settings.hooks import Hook

_BLOCKS = 2
_MAX_CHARS, _MAX_COMPLAINT_CHARS = 10_000, 600
_CANNOT_START = (126, 127)  # As a shell reports it.
_DECISIONS: dict[str, Decision] = {
    **dict.fromkeys(("deny", "block"), "deny"),
    **dict.fromkeys(("allow", "approve"), "allow"),
    **dict.fromkeys(("ask", "defer"), "ask"),
    "": "",
}
_GUARDED = ("PreToolUse", "PermissionRequest")
_DECIDING = re.compile(r"^\{", re.MULTILINE)
_PROSE = ("reason", "permissionDecisionReason", "additionalContext", "stopReason", "systemMessage")
_BLOCKABLE = (*_GUARDED, "UserPromptSubmit", "PostToolUse", "Stop", "SubagentStop", "PreCompact")


class HookOutput(msgspec.Struct, frozen=True):
    code: int = 0
    stdout: str = ""
    stderr: str = ""
    fault: str = ""  # Why there is no answer at all.
    failure: str = ""  # In place of its exit code, for one that has none.


class HookAnswer(msgspec.Struct, frozen=True):
    decision: HookDecision
    failure: str = ""  # Completes a sentence that begins with the hook.
    message: str = ""  # For the user.


class _Behaviour(msgspec.Struct, frozen=True, rename="camel"):
    behavior: str = ""
    message: str = ""
    updated_input: dict[str, Any] | None = None


class _Specific(msgspec.Struct, frozen=True, rename="camel"):
    decision: str | _Behaviour = ""
    reason: str = ""
    permission_decision: str = ""
    permission_decision_reason: str = ""
    additional_context: str = ""
    updated_input: dict[str, Any] | None = None


class _Printed(_Specific, frozen=True, rename="camel"):
    hook_specific_output: _Specific = _Specific()
    goes_on: bool = msgspec.field(name="continue", default=True)
    stop_reason: str = ""
    system_message: str = ""


def read_answer(hook: Hook, run: HookOutput) -> HookAnswer:
    bare = HookDecision(by=headline(str(hook.handler)), is_claudes=hook.is_claudes)
    fault = run.fault or _fault_in(run)
    try:
        answer = _printed_answer(hook, bare, "" if fault or run.failure else run.stdout.strip(), run.code)
    except (ValueError, RecursionError) as error:
        answer = HookAnswer(bare, f"printed an answer that cannot be read ({error})")
    is_ignored = hook.is_claudes and hook.event == "PermissionRequest"
    if run.code == _BLOCKS and hook.event in _BLOCKABLE and not is_ignored:
        reason = answer.decision.reason if answer.decision.denies else ""
        return HookAnswer(
            replace(answer.decision, action="deny", reason=reason or _cut(run.stderr)), "", answer.message
        )
    failure = fault or run.failure or (f"exited with {run.code}" if run.code else answer.failure)
    if not failure:
        return answer
    failure += f": {tail}" if (tail := run.stderr.strip()[-_MAX_COMPLAINT_CHARS:]) else "."
    is_silent_guard = bool(fault) and not hook.is_claudes
    if hook.event == "PreToolUse" and (is_silent_guard or hook.handler.on_error == "deny"):
        return HookAnswer(replace(bare, action="deny", reason=f"it {failure}"))
    if hook.is_claudes or answer.decision.denies or not (unjudged := without_answer(hook, failure)).action:
        return replace(answer, failure=failure)
    decision = replace(answer.decision, action=unjudged.action, reason=unjudged.reason)
    return replace(answer, decision=decision, failure=failure)


def without_answer(hook: Hook, failure: str) -> HookDecision:
    """What becomes of a call that its guard could not judge."""
    if hook.event != "PreToolUse" or hook.handler.on_error == "allow":
        return HookDecision()
    action = "deny" if hook.handler.on_error == "deny" else "ask"
    return HookDecision(action, f"it {failure}", headline(str(hook.handler)), hook.is_claudes)


def _fault_in(run: HookOutput) -> str:
    """A shell reports a signal as 128 and its number."""
    if run.code < 0 or 128 < run.code < 160:
        return f"was killed by signal {abs(run.code) % 128}"
    return "could not start" if run.code in _CANNOT_START else ""


def _printed_answer(hook: Hook, bare: HookDecision, text: str, code: int) -> HookAnswer:
    if hook.event in _GUARDED and (start := _DECIDING.search(text)):
        text = text[start.start() :]  # A login script or a debugging line may come first.
    if not text.startswith("{"):
        is_heard = code == 0 and hook.event in ("SessionStart", "UserPromptSubmit")
        return HookAnswer(replace(bare, context=_cut(text) * is_heard))
    printed = msgspec.convert(json.JSONDecoder(object_hook=_tidied).raw_decode(text)[0], _Printed)
    inner = printed.hook_specific_output
    given = inner.decision or printed.decision
    behaviour = given if isinstance(given, _Behaviour) else _Behaviour(given)
    word = inner.permission_decision or printed.permission_decision or behaviour.behavior
    if (action := _DECISIONS.get(word.lower())) is None:
        raise ValueError(f"the decision is {word[:40]!r}, and must be allow, ask, deny or block")
    reasons = [one for part in (inner, printed) for one in (part.permission_decision_reason, part.reason)]
    may_allow = not (hook.is_projects or hook.handler.sandbox) and (code == 0 or hook.is_claudes)
    counts = hook.event in _BLOCKABLE if action == "deny" else hook.event in _GUARDED
    decision = replace(
        bare,
        action=action if counts and (may_allow or action != "allow") else "",
        reason=_cut(next(filter(None, reasons), behaviour.message)),
        context=_cut(inner.additional_context or printed.additional_context),
        halt="" if printed.goes_on else replace(bare, reason=_cut(printed.stop_reason)).sentence("Stopped"),
        updated_input=inner.updated_input or behaviour.updated_input,
    )
    return HookAnswer(decision, message=_cut(printed.system_message))


def _tidied(fields: dict[str, Any]) -> dict[str, Any]:
    """A reason that is a list is no cause to lose the decision."""
    return {
        key: json.dumps(value) if key in _PROSE and not isinstance(value, str) else value
        for key, value in fields.items()
        if value is not None
    }


def _cut(text: str) -> str:
    return valid_text(text.strip()[:_MAX_CHARS])
