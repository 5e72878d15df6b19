"""Keeping a front end's footer true."""

import os
from collections.abc import Sequence

from ...protocol.conversation import Assistant
from ...protocol.events import Notice
from ...protocol.images import Encoded
from ...protocol.interaction import Info, Pictured, Status
from .state import Session

_MAX_SHOWN_PICTURES = 4


async def publish_status(session: Session) -> None:
    if session.attendance == "present" and (status := _status(session)) != session.shown_status:
        session.shown_status = status
        await session.emit(status)


async def show_pictures(session: Session, pictures: Sequence[Encoded]) -> None:
    if session.attendance == "present" and session.settings.images != "off":
        for picture in pictures[:_MAX_SHOWN_PICTURES]:
            await session.emit(Pictured(picture))


async def announce_sandbox(session: Session) -> None:
    await session.sandbox.backend(session.settings, session.workspace)
    if warning := session.sandbox.take_warning(session.settings):
        await session.emit(Notice(warning))
    await publish_status(session)


async def watch_jobs(session: Session) -> None:
    jobs = session.background
    while True:
        if not jobs.news and _status(session) == session.shown_status:
            await jobs.changed.park()
        while jobs.news:
            await session.emit(Info(jobs.news.pop(0)))
        await publish_status(session)


def _status(session: Session) -> Status:
    settings = session.settings
    return Status(
        model=session.model.endpoint.model,
        mode=session.mode,
        permission=settings.permission,
        agent=session.role.name,
        sandbox="off" if settings.sandbox == "off" else session.sandbox.name,
        sandbox_mode=settings.sandbox,
        added_folders=tuple(map(os.fsencode, session.workspace.added)),
        jobs=len(session.background.running),
        context_used=_context_used(session),
        context_window=session.window.tokens if session.window.is_known else None,
        theme=settings.theme,
        notify=settings.notify,
        images=settings.images,
        workflows=len(session.crew.pending_workflows),
    )


def _context_used(session: Session) -> int:
    if session.window.used is not None:
        return session.window.used
    replies = (one for one in reversed(session.journal.history.messages) if isinstance(one, Assistant))
    return next((reply.usage.input + reply.usage.output for reply in replies if reply.usage.input), 0)
