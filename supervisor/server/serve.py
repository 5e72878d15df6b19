"""The supervisor's entry point for a front end: requests in, events out."""

from collections.abc import Mapping
from pathlib import Path

import msgspec
import trio

from ...protocol.events import Error, Event, Notice, StartFailed
from ...protocol.requests import Open, Request
from ...protocol.text import counted, valid_text
from ..agent.state import Agent
from ..errors import UsageError, describe, first_cause
from ..frontend import EditorBuffers, Frontend
from ..hooks.registry import Opening
from ..journal.store import SessionStore
from ..processes.environment import without_git_location
from ..processes.table import ProcessTable
from ..providers.endpoints import NotSetUpError
from ..providers.keys import KeyStore
from ..settings.layers import home_folder
from ..shell_analysis.executed_files import files_run_by
from ..storage.failed_starts import save_failure, take_failures
from ..storage.live import count_detached
from ..worktrees.location import in_main_checkout
from .bootstrap import asker_at_start, open_session
from .control import SessionControl
from .hub import Hub, Peer
from .resume import next_opening, resolve_resume

_LAST_WORDS_S = 0.5
_LISTEN_BY_S = 1.0  # A run may send no request for long, as when it lands a branch.
_FIRST_REPLY_S = 0.1  # A run whose reply comes sooner may well be over before anyone could attach.


async def serve(
    requests: trio.abc.ReceiveChannel[Request], events: trio.abc.SendChannel[Event], env: Mapping[str, str]
) -> None:
    """Run sessions until they are ended. It takes over the process: unknown children are killed."""
    hub = Hub(owner := Peer(events))
    frontend, processes, control = Frontend.to(hub.emit), ProcessTable(), None

    async def write_to_owner() -> None:
        await owner.write()
        if control and control.is_detached:
            await events.aclose()

    async with events, trio.open_nursery() as connections:
        connections.start_soon(write_to_owner)
        try:
            opening = await requests.receive()
            if not isinstance(opening, Open):
                raise UsageError("The first request must open a session.")
            if opening.buffers != "none":
                buffers = EditorBuffers(owner.put, can_save=opening.buffers == "save")
                frontend = msgspec.structs.replace(frontend, buffers=buffers)
            control = SessionControl(hub, frontend, opening)
            connections.start_soon(_listen, control, home_folder(env))
            with control.scope:
                async with trio.open_nursery() as nursery:
                    nursery.start_soon(control.follow_owner, requests)
                    await _run_sessions(control, env, processes)
                    nursery.cancel_scope.cancel()
        except Exception as error:  # The process boundary: no traceback reaches a user.
            cause = first_cause(error)
            if not isinstance(cause, trio.EndOfChannel | trio.BrokenResourceError):
                message, is_open = valid_text(describe(cause)), control and control.agent
                failed = StartFailed(message, isinstance(cause, UsageError), isinstance(cause, NotSetUpError))
                if control and control.has_lost_owner and control.opening.outlives_owner and not is_open:
                    report = f"A task was not started: {message} The task: {control.queue.first_prompt}"
                    save_failure(home_folder(env), frontend.redactor.value(valid_text(report)))
                await frontend.emit(Error(message) if is_open else failed)
        finally:
            owner.close()
            if control:
                with trio.move_on_after(_LAST_WORDS_S, shield=True):
                    await control.see_guests_off()
        await owner.flushed.wait()
        connections.cancel_scope.cancel()


async def _run_sessions(control: SessionControl, env: Mapping[str, str], processes: ProcessTable) -> None:
    frontend, first, home = control.frontend, control.opening, home_folder(env)
    is_at_terminal = first.attendance == "present" and first.asks_at_start
    news, remarks = [*take_failures(home), _count_of_detached(home)] if is_at_terminal else [], list[str]()
    if first.debug:
        from .debug_log import start_log

        remarks.append(start_log(home, frontend.redactor, env))
    keys, store, context = KeyStore(home, env, frontend, processes, files_run_by), SessionStore(home), None
    opening, detour = await resolve_resume(store, first, asker_at_start(first, frontend))
    while True:
        env = without_git_location(env) if detour else env
        async with open_session(opening, env, processes, frontend.for_session(opening), keys) as agent:
            control.take_up(agent, opening)
            for notice in filter(None, (*news, *remarks, detour)):
                await frontend.emit(Notice(valid_text(notice)))
            try:
                context = await _start_with_hooks(agent, opening, context)
                reopen = await control.queue.serve(agent)
            except BaseException:
                await agent.hooks.end_session()
                raise
            if reopen is None or reopen.quits:
                control.is_ending = True
                await agent.hooks.end_session()
                return
            following = next_opening(opening, agent, reopen.session_id)
            if reopen.leaves_worktree:
                following = in_main_checkout(agent.workspace.root, following)
                opening, detour = msgspec.structs.replace(following, is_on_screen=True), ""
            else:
                opening, detour = await resolve_resume(store, following, None)
            if opening.folder != following.folder:
                await agent.hooks.end_session()  # The other project has its own hooks.
                opening, context = _for_another_project(opening, first), None
        control.agent, news = None, []


async def _listen(control: SessionControl, home: Path) -> None:
    """A task from the command line gets its first request out before any of this is loaded."""
    await control.hub.until(lambda: control.hub.backlog.session)
    if control.opening.attendance != "present":
        with trio.move_on_after(_LISTEN_BY_S):
            await control.hub.until(lambda: control.agent)
            if control.agent:
                await control.agent.session.first_request_sent.wait()
            await trio.sleep(_FIRST_REPLY_S)
    from .listener import listen

    await listen(control, home)


def _count_of_detached(home: Path) -> str:
    if not (count := count_detached(home)):
        return ""
    verb, them = ("is", "it") if count == 1 else ("are", "them")
    return f"{counted(count, 'session')} {verb} running detached. `bosun ps` lists {them}."


async def _start_with_hooks(agent: Agent, opening: Open, earlier: Opening | None) -> Opening:
    """`earlier` is what they gave an earlier session of this process."""
    is_resumed = bool(opening.resume_latest or opening.resume_id)
    with agent.frontend.waits.enter():
        given = await agent.hooks.start_session("resume" if is_resumed else "startup", earlier)
        if earlier and not is_resumed and (note := await agent.hooks.restart_session("clear")):
            agent.conversation.inbox.add_note(note)
    return given


def _for_another_project(opening: Open, first: Open) -> Open:
    """The command line's settings still hold, but not the last project's model or its trust."""
    return msgspec.structs.replace(opening, overrides=first.overrides, trust_digest=None, trust_keys=())
