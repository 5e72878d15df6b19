"""The Textual application, which ties the dashboard to the terminal and to the sessions."""

import asyncio
import contextlib
import os
import subprocess
from collections.abc import AsyncIterator, Callable, Coroutine, Mapping
from typing import Any

from textual import events as terminal

from ...protocol.interaction import Copy, Disconnected, Notify, Theme
from ...protocol.requests import DETACH, Open, Prompt, Request
from ...protocol.system.python import python_module
from ...protocol.text import headline
from ...supervisor.admin.live import LiveSessions
from ...supervisor.errors import UserError
from ..background import attach_to
from ..live.sending import send_message
from ..live.stopping import stop_sessions
from ..transport.attachment import AttachError
from ..transport.connection import Connection
from ..tui.canvas_app import CanvasApp
from ..tui.driver import BackgroundFound
from ..tui.input.field import Panel
from ..tui.render.palette import has_light_background, palette_for
from ..tui.scene import Scene
from .board import Board, BoardActions
from .landing import land
from .listed import ASKING, Listed
from .peek import Peek, PeekActions
from .roster import Roster
from .tasks import start_task, worktree_name
from .threads import in_thread

_NEWS_S = 0.05  # Sessions that change at once share a frame.
_FAULTS = (AttachError, UserError, OSError)


class DashApp(CanvasApp):
    def __init__(self, opening: Open, env: Mapping[str, str], theme: Theme, notify: Notify) -> None:
        super().__init__()
        self._opening, self._env = opening, env
        self._theme: Theme = theme
        self._notify_setting: Notify = notify
        self._is_light = has_light_background()
        self._roster = Roster(LiveSessions(env), self._follow_roster, self._report_lost)
        actions = BoardActions(
            peek=self._open,
            review=lambda session: self._open(session, reviews=True),
            attach=self._attach_to,
            tell=lambda session, text: self._do(self._tell(session, text)),
            land=lambda session: self._do(self._land(session)),
            stop=lambda session: self._do(self._stop(session)),
            start=lambda project, task: self._do(self._start(project, task)),
            quit=self._quit,
        )
        self._board = Board(actions, os.path.basename(opening.folder).decode(errors="replace"))
        self._peek: Peek | None = None
        self._hang_up: Callable[[], object] = lambda: None  # On the peek's connection.
        self._starting: dict[str, str] = {}  # Tasks, by their worktrees' names.
        self._is_quitting = False

    @property
    def _shown_scene(self) -> Scene | None:
        return self._peek and self._peek.scene

    def on_background_found(self, found: BackgroundFound) -> None:
        self._is_light = found.is_light
        self._draw_soon(0)

    def _begin(self) -> None:
        self.run_worker(self._roster.run())
        if failures := LiveSessions(self._env).take_failures():
            self._board.say(" ".join(failures), "bad")

    def _press(self, key: str, character: str | None) -> None:
        if key == "ctrl+z":
            self._suspender.stop()
        elif key == "ctrl+l":
            self._canvas.refresh()
        else:
            (self._peek or self._board).press(key, character)

    def _paste(self, text: str) -> None:
        (self._peek or self._board).paste(text)

    def _point(self, event: terminal.MouseEvent) -> bool:
        match event:
            case _ if self._peek:
                return self._point_in(self._peek.scene, event, top=1)
            case terminal.MouseScrollUp() | terminal.MouseScrollDown():
                self._board.step(1 if isinstance(event, terminal.MouseScrollDown) else -1)
            case terminal.MouseDown(button=1):
                self._board.click(event.y)
            case _:
                return False
        return True

    def _paint(self, width: int, height: int) -> Panel:
        if peek := self._peek:
            palette, frame = peek.scene.palette, peek.frame(width, height, len(self._others_waiting()))
        else:
            palette = palette_for(self._theme, self._is_light)
            frame = self._board.frame(width, height, palette, has_looked=self._roster.has_looked)
        self._canvas.show(frame.rows, self.size.width, palette.page)
        return frame

    def _do(self, work: Coroutine[Any, Any, None]) -> None:
        async def reporting() -> None:
            try:
                await work
            except _FAULTS as error:
                self._board.say(str(error), "bad")
            self._draw_soon(0)

        self.run_worker(reporting())

    def _follow_roster(self) -> None:
        listed, were_asking = (
            self._roster.listed,
            [one for one in self._board.sessions if one.standing is ASKING],
        )
        for one in listed:
            if one.standing is ASKING and all(one.order != other.order for other in were_asking):
                self._desktop.notify(f"{headline(one.name, 40)}: {one.news}", self._notify_setting)
        begun = {one.status.worktree for one in listed if one.status}
        starting = [Listed("", task=task) for name, task in self._starting.items() if name not in begun]
        self._board.show([*listed, *starting])
        self._draw_soon(_NEWS_S)

    def _report_lost(self, session: Listed) -> None:
        advice = f"`bosun resume {session.short_id}` goes on with it"
        self._board.say(f"The process of “{headline(session.name, 40)}” has died. {advice}.", "bad")

    def _others_waiting(self) -> list[Listed]:
        shown = self._peek and self._peek.session.session_id
        return [one for one in self._board.sessions if one.standing is ASKING and one.session_id != shown]

    def _open(self, session: Listed, *, reviews: bool = False) -> None:
        self._close_peek()
        outbox = asyncio.Queue[Request | None]()
        actions = PeekActions(outbox.put_nowait, self._close_peek, self._open_next_waiting, self._edit_file)
        draft = self._board.unsent.pop(session.session_id, "")
        self._peek, self._hang_up = (
            Peek(session, actions, draft, reviews=reviews),
            lambda: outbox.put_nowait(None),
        )
        self._peek.scene.has_light_background = self._is_light
        self._board.choose(session.session_id)
        self._do(self._look_into(self._peek, outbox))

    def _open_next_waiting(self) -> None:
        if (peek := self._peek) and (others := self._others_waiting()):
            shown = self._board.chosen or peek.session
            self._open(next((one for one in others if one.order > shown.order), others[0]))

    def _close_peek(self) -> None:
        if peek := self._peek:
            self._board.unsent[peek.session.session_id], self._peek = peek.unsent, None
            self._hang_up()

    async def _look_into(self, peek: Peek, outbox: asyncio.Queue[Request | None]) -> None:
        """The session closes the connection, once it has read all that was sent before the peek closed."""
        try:
            async with self._connected(peek.session) as connection:
                sender = asyncio.create_task(_send_all(outbox, connection))
                async for event in connection.events():
                    if isinstance(event, Disconnected) and event.reason != "detached":
                        self._board.say(event.message)
                    elif isinstance(event, Copy):
                        self._copy(peek.scene, event.text)
                    peek.apply(event)
                    self._draw_after_a_rest()
                sender.cancel()
        finally:
            if self._peek is peek:
                self._close_peek()

    @contextlib.asynccontextmanager
    async def _connected(self, session: Listed) -> AsyncIterator[Connection]:
        attachment, _ = await in_thread(attach_to, session.session_id, "events", self._env)
        with contextlib.closing(attachment):
            yield Connection(attachment)

    def _attach_to(self, session: Listed) -> None:
        with self._suspender.away():
            command = [*python_module("bosun.ui.cli"), "attach", session.session_id]
            code = subprocess.run(command, env=self._env, check=False).returncode
        if code:
            self._board.say(
                f"`bosun attach {session.short_id}` has exited with {code}. Run it to see why.", "bad"
            )

    async def _tell(self, session: Listed, text: str) -> None:
        try:
            await in_thread(send_message, session.session_id, text, self._env)
        except _FAULTS:
            self._board.unsent[session.session_id] = text
            raise
        later = " It is read once the question is answered." * (session.standing is ASKING)
        self._board.say(f"Sent to “{headline(session.name, 40)}”.{later}", "good")

    async def _start(self, project: str | None, task: str) -> None:
        self._starting[name := worktree_name(task)] = task
        self._follow_roster()
        try:
            await in_thread(start_task, task, name, project, self._opening, self._env)
        except _FAULTS as error:
            self._board.unsent[""], self._is_quitting = task, False
            raise UserError(f"The task was not started, and n brings it back. {error}") from None
        finally:
            del self._starting[name]
            self._follow_roster()
        if self._is_quitting and not self._starting:
            self.exit()

    async def _land(self, session: Listed) -> None:
        status = session.status
        assert status and status.worktree
        try:
            async with self._connected(session) as connection:
                outcome = await land(connection, status.worktree, then_ends=status.is_detached)
        finally:
            self._board.landing.discard(session.session_id)
        self._board.say(outcome.words, "good" if outcome.has_landed else "bad")

    async def _stop(self, session: Listed) -> None:
        words: list[str] = []
        code = await in_thread(stop_sessions, [session.session_id], words.append)
        self._board.say(" ".join(words), "bad" if code else "good")
        self._roster.look_again()

    def _quit(self) -> None:
        """A task that fails to start could be told of nowhere else."""
        if self._starting and not self._is_quitting:
            self._is_quitting = True
            self._board.say("The dashboard closes once every task has started. q again closes it now.")
        else:
            self.exit()


async def _send_all(outbox: asyncio.Queue[Request | None], connection: Connection) -> None:
    while request := await outbox.get():
        connection.send(request)
    connection.send(Prompt(DETACH))
