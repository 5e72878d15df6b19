"""Dispatching an event to the hooks that match it, and gathering their decisions."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import trio
from msgspec.structs import replace

from ...protocol.events import Activity, Notice, Option, Question
from ...protocol.text import headline, valid_text
from ..conversation.trace import Traced
from ..errors import plain_nursery
from ..journal.reader import JOURNAL_NAME
from ..permissions.hook_decision import HookDecision, joined
from ..settings.hooks import Hook
from ..settings.pins import changed_files, pins_older_than
from ..settings.schema import HookEvent
from ..shell_analysis.executed_files import files_run_by
from .output import HookAnswer, HookOutput, read_answer, without_answer
from .placement import Placement, place
from .process import run_hook
from .registry import HookContext


async def fire(
    context: HookContext, event: HookEvent, subject: str | None = None, /, **fields: Any
) -> HookDecision:
    hooks = [one for one in context.hooks_for(event) if subject is None or one.matches(subject)]
    return joined(await run_hooks([(hook, fields) for hook in hooks], context))


async def notify(context: HookContext, kind: str, message: str) -> None:
    """A user who is there is not kept waiting for it. Otherwise, the process may be about to exit."""

    async def deliver() -> None:
        with context.registry.unawaited.enter():
            await fire(context, "Notification", kind, notification_type=kind, message=message)

    if kind == "done" and context.frontend.attendance != "present":
        await deliver()
    else:
        context.executor.nursery.start_soon(deliver)


HookCall = tuple[Hook, Mapping[str, Any]]

_CLAUDES_MODES = {
    "ask": "default",
    "accept-edits": "acceptEdits",
    "sandboxed": "acceptEdits",
    "auto": "bypassPermissions",
    "readonly": "plan",
}
_UNNOTICED_S = 0.5
_GUARDS = ("PreToolUse", "PermissionRequest")


async def run_hooks(hook_calls: Sequence[HookCall], context: HookContext) -> list[HookDecision]:
    """One for each. bosun's own run in order, up to a denial; Claude Code's expect to run at once."""
    decisions = [HookDecision()] * len(hook_calls)

    async def take(index: int) -> None:
        decisions[index] = await _decision_of(*hook_calls[index], context)

    async with plain_nursery() as watching:
        if hook_calls and hook_calls[0][0].event not in ("Notification", "SessionEnd"):
            watching.start_soon(_explain_the_wait, hook_calls[0][0], context)
        async with plain_nursery() as nursery:
            for index, (hook, fields) in enumerate(hook_calls):
                if hook.handler.is_unawaited and hook.event != "SessionEnd":
                    context.executor.nursery.start_soon(_run_unawaited, hook, fields, context)
                elif hook.is_claudes:
                    nursery.start_soon(take, index)
                elif not (hook.event == "PreToolUse" and any(one.denies for one in decisions)):
                    await take(index)
        watching.cancel_scope.cancel()
    return decisions


async def _explain_the_wait(hook: Hook, context: HookContext) -> None:
    await trio.sleep(_UNNOTICED_S)
    await context.frontend.emit(Activity(f"running {hook.event} hooks"))


async def _run_unawaited(hook: Hook, fields: Mapping[str, Any], context: HookContext) -> None:
    with context.registry.unawaited.enter():
        if note := (await _decision_of(hook, fields, context)).context:
            context.conversation.inbox.add_note(note)


async def _decision_of(hook: Hook, fields: Mapping[str, Any], context: HookContext) -> HookDecision:
    if hook.fault:
        context.conversation.add_trace(Traced("hook", str(hook), "skipped: its definition is broken"))
        return without_answer(hook, hook.fault)
    placement = await place(hook, context)
    # The sandbox does not keep an edited guard from letting a call through.
    must_be_unchanged = placement.project_code and (hook.event in _GUARDS or not placement.is_sandboxed)
    if (hook.project or must_be_unchanged) and not await _is_as_trusted(hook, context):
        context.conversation.add_trace(Traced("hook", str(hook), "skipped: its files have changed"))
        return without_answer(hook, "was skipped, as its files have changed since they were trusted.")
    began, outcome = trio.current_time(), "interrupted"
    try:
        as_run = (
            replace(hook, handler=replace(hook.handler, sandbox=True)) if placement.is_sandboxed else hook
        )
        answer = read_answer(as_run, await _run(hook, fields, context, placement))
        outcome = _outcome(answer)
    finally:
        context.conversation.add_trace(Traced("hook", str(hook), outcome, trio.current_time() - began))
    decision = answer.decision
    if answer.failure and placement.is_sandboxed and hook.handler.sandbox is None:
        why = f"It ran in the sandbox, because it runs {headline(placement.project_code)}"
        advice = 'If it needs more, give it "sandbox": false.'
        answer = replace(answer, failure=f"{answer.failure}\n{why}. {advice}")
    if hook.handler.once and not (answer.failure or decision.denies):
        context.registry.spent.append(hook)
    for text in filter(
        None, [answer.failure and f"The {hook.event} hook `{decision.by}` {answer.failure}", answer.message]
    ):
        await context.frontend.emit(Notice(valid_text(text)))
    return decision if hook.is_claudes else replace(decision, updated_input=None)


async def _run(
    hook: Hook, fields: Mapping[str, Any], context: HookContext, placement: Placement
) -> HookOutput:
    mode, main = context.permissions.settings_in_force.permission, context.conversation.main
    name = context.frontend.agent_name
    payload = {
        "hook_event_name": hook.event,
        "session_id": main.journal.header.id,
        "transcript_path": str(main.journal.folder / JOURNAL_NAME),
        "permission_mode": _CLAUDES_MODES[mode] if hook.is_claudes else mode,
        "cwd": str(context.executor.workspace.root),
        **({"agent_id": name, "agent_type": context.permissions.role.name} if name else {}),
        **fields,
    }
    text = json.dumps(context.conversation.redactor.value(payload), ensure_ascii=False) + "\n"
    return await run_hook(hook, text.encode(errors="backslashreplace"), context, placement)


def _outcome(answer: HookAnswer) -> str:
    decision = answer.decision
    parts = [
        decision.action + (f" ({decision.reason})" if decision.action and decision.reason else ""),
        "added context" if decision.context else "",
        "changed the input" if decision.updated_input and decision.is_claudes else "",
        "ended the turn" if decision.halt else "",
        answer.failure,
    ]
    return headline(", ".join(filter(None, parts)) or "ok", 120)


async def _is_as_trusted(hook: Hook, context: HookContext) -> bool:
    """The scripts of the user's own hook are trusted as they were when the session began."""
    registry, command = context.registry, hook.handler.command_line
    project = hook.project or context.executor.config.files.project.folder
    if not hook.project:
        original = context.executor.outside.local_folder(None)
        for name, digest in pins_older_than(registry.began_ns, command, original, files_run_by):
            registry.trust(project / name, digest)
    folder = context.executor.local_folder(hook.project)
    changed = changed_files(command, folder, project, registry.pins, files_run_by)
    if not changed:
        return True
    what = f"{', '.join(changed)} changed since {'you trusted it' if hook.project else 'bosun started'}"
    if context.frontend.attendance != "nobody" and hook.event not in ("SessionEnd", "Notification"):
        options = (Option("y", "run it, for this session"), Option("n", "skip it"))
        question = Question("confirm", f"{what}. Run it?", options, f"hook {hook}", "n")
        await notify(context, "permission_prompt", question.title)
        if (await context.frontend.ask(question)).key == "y":
            for name, digest in changed.items():
                context.registry.trust(project / name, digest)
            return True
    await context.frontend.emit(
        Notice(f"Skipped the {hook.event} hook `{headline(str(hook.handler))}`: {what}.")
    )
    return False
