"""Giving an event to the hooks that match it, and gathering what they say."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import trio
from msgspec.structs import replace

from ....protocol.events import Activity, Notice, Option, Question
from ....protocol.text import headline, valid_text
from ...errors import plain_nursery
from ...session import Session
from ...sessions.reading import JOURNAL_NAME
from ..state import Traced
from .answers import Answer, Run, read_answer, without_answer
from .definitions import Hook
from .firing import notify
from .rulings import Ruling
from .running import run_hook

Hearing = tuple[Hook, Mapping[str, Any]]

_CLAUDES_MODES = {
    "ask": "default",
    "accept-edits": "acceptEdits",
    "auto": "bypassPermissions",
    "readonly": "plan",
}
_UNNOTICED_S = 0.5


async def hear(hearings: Sequence[Hearing], session: Session) -> list[Ruling]:
    """One for each. bosun's own run in order, up to a denial; Claude Code's expect to run at once."""
    rulings = [Ruling()] * len(hearings)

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


async def _ruling_of(hook: Hook, fields: Mapping[str, Any], session: Session) -> Ruling:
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
    from ..pins import changed_files

    pins = session.extensions.pins
    changed = changed_files(hook.handler.command_line, session.local_folder(project), project, pins)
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
