"""The events of a session and of its turns. Where no hook listens, nothing more is even imported."""

import contextlib
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import trio
from msgspec.structs import replace

from ...protocol.events import Activity, Notice, Option, Question
from ...protocol.interaction import Queued, Returned
from ...protocol.text import headline, valid_text
from ..agent.state import Session
from ..errors import UserError, plain_nursery
from ..journal.reader import JOURNAL_NAME
from ..processes.pool import WorkerPool
from ..settings.hook_events import HookEvent
from ..settings.hooks import Hook
from ..shell_analysis.executed_files import files_run_by
from ..skills.types import Traced
from .output import Answer, HookDecision, Run, joined, read_answer, without_answer
from .process import run_hook

_QUITTING_S = 4  # The screen waits little longer for the supervisor.


async def fire(
    session: Session, event: HookEvent, subject: str | None = None, /, **fields: Any
) -> HookDecision:
    """Matchers are matched against the subject. Without one, they are ignored."""
    hooks = [
        one for one in session.extensions.hooks.get(event, ()) if subject is None or one.matches(subject)
    ]
    if not hooks:
        return HookDecision()

    return joined(await hear([(hook, fields) for hook in hooks], session))


async def notify(session: Session, kind: str, message: str) -> None:
    """A person who is there is not kept waiting for it. Otherwise, the process may be about to exit."""

    async def deliver() -> None:
        with session.extensions.until_interrupted():
            await fire(session, "Notification", kind, notification_type=kind, message=message)

    if "Notification" not in session.extensions.hooks:
        return
    if kind == "done" and session.attendance != "present":
        await deliver()
    else:
        session.nursery.start_soon(deliver)


async def screen_prompts(session: Session) -> str:
    """Takes those that a hook blocks out of the inbox. Gives the reason for the last."""
    inbox, seen, refusal = session.inbox, set[str](), ""
    if session.helper or "UserPromptSubmit" not in session.extensions.hooks:
        return ""
    while (prompt := next((one for one in inbox.prompts if one not in seen), None)) is not None:
        ruling = await fire(session, "UserPromptSubmit", prompt=prompt)
        if ruling.denies or ruling.halt:
            refusal = ruling.halt or ruling.sentence("Your message was blocked")
            if inbox.discard(prompt):
                await session.emit(Queued(inbox.prompts))
                await session.emit(Returned(prompt))
            continue
        seen.add(prompt)
        if ruling.context:
            inbox.add_note(ruling.context)
    return refusal


async def require_accepted(session: Session, prompt: str) -> None:
    """For the words of a command, which reach a model without a turn."""
    ruling = await fire(session, "UserPromptSubmit", prompt=prompt)
    if ruling.denies or ruling.halt:
        raise UserError(ruling.halt or ruling.sentence("Your message was blocked"))


async def end_session(session: Session) -> None:
    """The session's own workers are being ended by now, so its last hooks get others."""
    if "SessionEnd" not in session.extensions.hooks:
        return
    is_present = session.attendance == "present"
    with trio.CancelScope(shield=True) as scope, contextlib.suppress(trio.BrokenResourceError):
        if is_present:
            scope.relative_deadline = _QUITTING_S
        async with plain_nursery() as nursery:
            workers = WorkerPool(nursery, session.processes, session.env, session.sandbox.launch)
            reason = "prompt_input_exit" if is_present else "other"
            await fire(
                replace(session, workers=workers, nursery=nursery), "SessionEnd", reason, reason=reason
            )
            nursery.cancel_scope.cancel()


# MERGED Giving an event to the hooks that match it, and gathering what they say.

Hearing = tuple[Hook, Mapping[str, Any]]

_CLAUDES_MODES = {
    "ask": "default",
    "accept-edits": "acceptEdits",
    "auto": "bypassPermissions",
    "readonly": "plan",
}
_UNNOTICED_S = 0.5


async def hear(hearings: Sequence[Hearing], session: Session) -> list[HookDecision]:
    """One for each. bosun's own run in order, up to a denial; Claude Code's expect to run at once."""
    rulings = [HookDecision()] * len(hearings)

    async def take(index: int) -> None:
        rulings[index] = await _ruling_of(*hearings[index], session)

    async with plain_nursery() as watching:
        if hearings and hearings[0][0].event not in ("Notification", "SessionEnd"):
            watching.start_soon(_explain_the_wait, hearings[0][0], session)
        async with plain_nursery() as nursery:
            for index, (hook, fields) in enumerate(hearings):
                if hook.handler.is_unawaited and hook.event != "SessionEnd":
                    session.nursery.start_soon(_run_unawaited, hook, fields, session)
                elif hook.is_claudes:
                    nursery.start_soon(take, index)
                elif not (hook.event == "PreToolUse" and any(one.denies for one in rulings)):
                    await take(index)
        watching.cancel_scope.cancel()
    return rulings


async def _explain_the_wait(hook: Hook, session: Session) -> None:
    await trio.sleep(_UNNOTICED_S)
    await session.emit(Activity(f"running {hook.event} hooks"))


async def _run_unawaited(hook: Hook, fields: Mapping[str, Any], session: Session) -> None:
    with session.extensions.until_interrupted():
        if context := (await _ruling_of(hook, fields, session)).context:
            session.inbox.add_note(context)


async def _ruling_of(hook: Hook, fields: Mapping[str, Any], session: Session) -> HookDecision:
    if hook.fault:
        session.trace(Traced("hook", str(hook), "skipped: its definition is broken"))
        return without_answer(hook, hook.fault)
    if hook.project and not await _is_as_trusted(hook, hook.project, session):
        session.trace(Traced("hook", str(hook), "skipped: its files have changed"))
        return without_answer(hook, "was skipped, as its files have changed since they were trusted.")
    began, outcome = trio.current_time(), "interrupted"
    try:
        answer = read_answer(hook, await _run(hook, fields, session))
        outcome = _outcome(answer)
    finally:
        session.trace(Traced("hook", str(hook), outcome, trio.current_time() - began))
    ruling = answer.ruling
    for text in filter(
        None, [answer.failure and f"The {hook.event} hook `{ruling.by}` {answer.failure}", answer.message]
    ):
        await session.emit(Notice(valid_text(text)))
    return ruling if hook.is_claudes else replace(ruling, updated_input=None)


async def _run(hook: Hook, fields: Mapping[str, Any], session: Session) -> Run:
    mode, main, helper = session.settings_in_force.permission, session.main, session.helper
    payload = {
        "hook_event_name": hook.event,
        "session_id": main.journal.header.id,
        "transcript_path": str(main.journal.folder / JOURNAL_NAME),
        "permission_mode": _CLAUDES_MODES[mode] if hook.is_claudes else mode,
        "cwd": str(session.workspace.root),
        **({"agent_id": helper.name, "agent_type": helper.order.role.name} if helper else {}),
        **fields,
    }
    text = json.dumps(session.redactor.value(payload), ensure_ascii=False) + "\n"
    return await run_hook(hook, text.encode(errors="backslashreplace"), session)


def _outcome(answer: Answer) -> str:
    ruling = answer.ruling
    parts = [
        ruling.decision + (f" ({ruling.reason})" if ruling.decision and ruling.reason else ""),
        "added context" if ruling.context else "",
        "changed the input" if ruling.updated_input and ruling.is_claudes else "",
        "ended the turn" if ruling.halt else "",
        answer.failure,
    ]
    return headline(", ".join(filter(None, parts)) or "ok", 120)


async def _is_as_trusted(hook: Hook, project: Path, session: Session) -> bool:
    """The model can edit a script, and a hook would run that outside the sandbox."""
    from ..settings.pins import changed_files

    pins = session.extensions.pins
    changed = changed_files(
        hook.handler.command_line, session.local_folder(project), project, pins, files_run_by
    )
    if not changed:
        return True
    what = f"{', '.join(changed)} changed since you trusted it"
    if session.attendance != "nobody" and hook.event not in ("SessionEnd", "Notification"):
        options = (Option("y", "run it, for this session"), Option("n", "skip it"))
        question = Question("confirm", f"{what}. Run it?", options, f"hook {hook}", "n")
        await notify(session, "permission_prompt", question.title)
        if (await session.asker.ask(question)).key == "y":
            for name, digest in changed.items():
                pins.setdefault(project / name, set()).add(digest)
            return True
    await session.emit(Notice(f"Skipped the {hook.event} hook `{headline(str(hook.handler))}`: {what}."))
    return False
