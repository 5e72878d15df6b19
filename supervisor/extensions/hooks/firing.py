"""The events of a session and of its turns. Where no hook listens, nothing more is even imported."""

import contextlib
from typing import Any

import trio
from msgspec.structs import replace

from ....protocol.interaction import Queued, Returned
from ...errors import UserError, plain_nursery
from ...processes.pool import WorkerPool
from ...session import Session
from .rulings import HookEvent, Ruling, joined

_QUITTING_S = 4  # The screen waits little longer for the supervisor.


async def fire(session: Session, event: HookEvent, subject: str | None = None, /, **fields: Any) -> Ruling:
    """Matchers are matched against the subject. Without one, they are ignored."""
    hooks = [
        one for one in session.extensions.hooks.get(event, ()) if subject is None or one.matches(subject)
    ]
    if not hooks:
        return Ruling()
    from .hearing import hear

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
