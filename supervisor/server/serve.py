"""The supervisor's entry point for a front end: requests in, events out."""

import logging
from collections.abc import Mapping

import msgspec
import trio

from ...protocol.events import Error, Event, Notice, StartFailed
from ...protocol.requests import Answer, Complete, Interrupt, Open, Preview, Request
from ...protocol.text import valid_text
from ..agent.state import Agent
from ..errors import UsageError, describe, first_cause
from ..frontend import Frontend
from ..journal.store import SessionStore
from ..processes.environment import without_git_location
from ..processes.table import ProcessTable
from ..providers.keys import KeyStore
from ..settings.layers import home_folder
from ..worktrees.location import in_main_checkout
from .bootstrap import asker_at_start, open_session
from .request_queue import RequestQueue
from .resume import resolve_resume

_log = logging.getLogger(__name__)


async def serve(
    requests: trio.abc.ReceiveChannel[Request], events: trio.abc.SendChannel[Event], env: Mapping[str, str]
) -> None:
    """Run sessions until the requests end. It takes over the process: unknown children are killed."""
    frontend, processes, is_open, remark = Frontend.to(events.send), ProcessTable(), False, ""
    async with events:
        try:
            opening = await requests.receive()
            if not isinstance(opening, Open):
                raise UsageError("The first request must open a session.")
            if opening.debug:
                from .debug_log import start_log

                remark = start_log(home_folder(env), frontend.redactor, env)
            queue = RequestQueue(opening)
            keys = KeyStore(home_folder(env), env, frontend.redactor)
            async with trio.open_nursery() as nursery:
                nursery.start_soon(_route, requests, frontend, queue, nursery.cancel_scope)
                store, first, context = SessionStore(home_folder(env)), opening, None
                opening, detour = await resolve_resume(store, opening, asker_at_start(opening, frontend))
                while True:
                    env = without_git_location(env) if detour else env
                    async with open_session(
                        opening, env, processes, frontend.for_session(opening), keys
                    ) as agent:
                        is_open = True
                        for notice in filter(None, (remark, detour)):
                            await frontend.emit(Notice(valid_text(notice)))
                        try:
                            context = await _opening_context(agent, opening) if context is None else context
                            agent.session.hooks.set_opening_context(context)
                            reopen = await queue.serve(agent)
                        except BaseException:
                            await agent.hooks.end_session()
                            raise
                        if reopen is None or reopen.quits:
                            await agent.hooks.end_session()
                            break
                        following = _next_opening(opening, agent, reopen.session_id)
                        if reopen.leaves_worktree:
                            following = in_main_checkout(agent.workspace.root, following)
                            opening, detour = following, ""
                        else:
                            opening, detour = await resolve_resume(store, following, None)
                        if opening.folder != following.folder:
                            await agent.hooks.end_session()  # The other project has its own hooks.
                            opening, context = _for_another_project(opening, first), None
                    is_open = False
                nursery.cancel_scope.cancel()
        except Exception as error:  # The process boundary: no traceback reaches a user.
            cause = first_cause(error)
            if not isinstance(cause, trio.EndOfChannel | trio.BrokenResourceError):
                message = valid_text(describe(cause))
                await frontend.emit(
                    Error(message) if is_open else StartFailed(message, isinstance(cause, UsageError))
                )


async def _opening_context(agent: Agent, opening: Open) -> str:
    source = "resume" if opening.resume_latest or opening.resume_id else "startup"
    with agent.frontend.waits.enter():
        return (
            await agent.hooks.fire(
                "SessionStart", source, source=source, model=agent.conversation.model.endpoint.model
            )
        ).context
    return ""


def _next_opening(opening: Open, agent: Agent, session_id: str | None) -> Open:
    """It keeps the model, which may no longer be the one that the command line named."""
    kept = ("provider", "model", "base_url", "reasoning_effort")
    in_use = {name: getattr(agent.settings, name) for name in kept}
    return msgspec.structs.replace(
        opening,
        overrides=opening.overrides | in_use,
        resume_latest=False,
        resume_id=session_id,
        mode=None,
        agent=None if session_id else agent.permissions.role.name,
        approves_plans=False,
    )


def _for_another_project(opening: Open, first: Open) -> Open:
    """The command line's settings still hold, but not the last project's model or its trust."""
    return msgspec.structs.replace(opening, overrides=first.overrides, trust_digest=None, trust_keys=())


async def _route(
    requests: trio.abc.ReceiveChannel[Request],
    frontend: Frontend,
    queue: RequestQueue,
    everything: trio.CancelScope,
) -> None:
    async for request in requests:
        _log.debug("%s", type(request).__name__)  # No more: a key may have been typed.
        match request:
            case Answer():
                frontend.asker.deliver(request)
            case Complete(query=query):
                queue.completer.ask(query)
            case Preview(mentions=mentions):
                queue.previewer.ask(mentions)
            case Open():
                await frontend.emit(Error("A session is already open."))
            case Interrupt():
                frontend.waits.cancel()
                queue.take(request)
            case _:
                queue.take(request)
    everything.cancel()
