"""Looking after a detached session: calling for the user, and exiting when there is nothing left to do."""

import contextlib
import html
import math
import sys
import threading

import trio
from msgspec.structs import replace

from ...protocol.events import Question
from ...protocol.requests import Leave
from ...protocol.text import headline, one_line, short_id
from ..agent.state import Agent
from ..agent.status import status_of
from ..errors import plain_nursery
from ..execution.executor import Executor
from ..journal.dormant import mark_dormant
from ..processes.environment import find_program
from .control import SessionControl
from .live_status import live_status, state_of
from .resume import next_opening

_NOTIFY_S = 5
_SETTLE_S = 5  # A script that sends its next message at once finds the workers still there.
_DESKTOP_VARIABLES = (
    "PATH",
    "HOME",
    "DISPLAY",
    "WAYLAND_DISPLAY",
    "DBUS_SESSION_BUS_ADDRESS",
    "XDG_RUNTIME_DIR",
)
_APPLESCRIPT = "on run argv\ndisplay notification (item 2 of argv) with title (item 1 of argv)\nend run"


async def look_after(control: SessionControl) -> None:
    """Until the session ends."""
    hub = control.hub
    await hub.until(lambda: control.is_detached or control.is_ending)
    async with plain_nursery() as nursery:
        if not control.is_ending:
            nursery.start_soon(_announce_questions, control)
            nursery.start_soon(_exit_when_idle, control)
        await hub.until(lambda: hub.backlog.has_quit or control.is_ending)
        if not control.is_ending:  # There is no owner to act on a guest's /quit.
            control.is_ending = True
            control.queue.take(Leave())
        nursery.cancel_scope.cancel()


async def _announce_questions(control: SessionControl) -> None:
    """On the desktop, since no terminal is there to do it. Notification hooks are told in any case."""
    hub, announced = control.hub, None
    while True:
        question = hub.backlog.question
        if question and question is not announced and control.agent and not hub.viewers:
            announced = question
            await _notify(control.agent, question)
        else:
            await hub.changed()


async def _notify(agent: Agent, question: Question) -> None:
    env = {name: value for name, value in agent.config.inherited.items() if name in _DESKTOP_VARIABLES}
    name = short_id(agent.journal.header.id)
    title, body = f"bosun attach {name}", one_line(headline(f"{question.title} {question.subject}", 120))
    program, *arguments = (
        ("osascript", "-e", _APPLESCRIPT, title, body)
        if sys.platform == "darwin"
        else ("notify-send", "--app-name=bosun", "--", title, html.escape(body, quote=False))
    )
    if agent.settings.notify != "off" and (path := find_program(program, agent.executor.env)):
        with trio.move_on_after(_NOTIFY_S), contextlib.suppress(OSError):
            await agent.executor.processes.read_output([path, *arguments], 4096, env=env, cwd="/")


async def _exit_when_idle(control: SessionControl) -> None:
    while True:
        await control.hub.until(lambda: _idle_agent(control))
        async with plain_nursery() as nursery:
            nursery.start_soon(_exit_later, control)
            await control.hub.until(lambda: not _idle_agent(control))
            nursery.cancel_scope.cancel()


async def _exit_later(control: SessionControl) -> None:
    if agent := control.agent:
        seconds = agent.settings.detached_idle_secs
        await _sleep_soundly(min(_SETTLE_S, seconds))
        await _free_memory(agent.executor)
        await _sleep_soundly(max(seconds - _SETTLE_S, 0))
    from .changed_lines import count_lines

    await count_lines(control)
    if agent := _idle_agent(control):
        opening = next_opening(control.opening, agent, agent.journal.header.id)
        opening = replace(
            opening, last_status=status_of(agent), budget_from=agent.conversation.ledger.opened_at
        )
        with contextlib.suppress(OSError):  # Then it stays, since it could not come back as it is.
            mark_dormant(agent.journal.folder, opening, live_status(control))
            control.end("The session was idle, so its process has exited. `bosun attach` reopens it.")


async def _free_memory(executor: Executor) -> None:
    """Workers that stand ready are most of an idle session's memory, and there may be dozens of sessions."""
    executor.workers.end_idle()
    executor.checkpoints.end_worker()
    await executor.sandbox.brokers.ports_for(executor.workspace).end_worker()


def _idle_agent(control: SessionControl) -> Agent | None:
    agent = control.agent
    if not agent or control.hub.viewers or control.hub.backlog.team or state_of(control) != "idle":
        return None
    has_workflows = any(plugin.workflows_pending() for plugin in agent.session.plugins)
    return None if has_workflows or agent.executor.background.running else agent


async def _sleep_soundly(seconds: float) -> None:
    """In a thread, because our clock wakes the process each second while any deadline is set."""
    woken = threading.Event()
    try:
        await trio.to_thread.run_sync(
            woken.wait, seconds, abandon_on_cancel=True, limiter=trio.CapacityLimiter(math.inf)
        )
    finally:
        woken.set()
