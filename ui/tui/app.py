"""The Textual application, which ties the scene to the terminal and to the supervisor."""

import asyncio
import importlib
import os
import signal
import time
from collections.abc import Mapping

from textual import events as terminal
from textual.app import App, ComposeResult
from textual.geometry import Offset

from ...protocol import events, interaction
from ...protocol.requests import Answer, Open, Prompt, Request
from ...protocol.teams import TeamShown
from ...protocol.text import counted, printable
from ..transport.connection import Connection
from ..transport.link import Link
from ..transport.process import SupervisorProcess
from .canvas import MARGIN, Canvas
from .clipboard import Clipboard, ClipboardError
from .desktop import Desktop
from .driver import BackgroundFound, Driver, FeaturesFound
from .keys import AppActions, Keys
from .overlay import Overlay
from .scene import Scene
from .suspend import Suspender

_FRAME_S = 1 / 60
_ANIMATION_S = 0.1
_LONG_TURN_S = 8
_LONG_FLASH_S = 5
_WHEEL_ROWS = 3
_RESUME = events.Question(
    "confirm",
    "bosun's supervisor has died, and all that it ran has ended. The session is saved. Resume it?",
    (events.Option("y", "resume"), events.Option("n", "quit")),
    default="y",
)
_CUT_SHORT = (
    "The last turn was cut off, and an answer that was still arriving is lost. Send a message to go on."
)


class BosunApp(App[None], inherit_bindings=False):
    ALLOW_SELECT = ENABLE_COMMAND_PALETTE = False

    def __init__(
        self,
        link: Link,
        opening: Open,
        env: Mapping[str, str],
        remark: str,
        demo_task: str,
        goal: str,
    ) -> None:
        super().__init__(driver_class=Driver, ansi_color=True)
        self.connection = Connection(link)
        self.failure: Exception | None = None
        self.is_detached = self._has_lost_supervisor = False
        self._exit_message = self._worktree_message = ""
        self._farewell: str | None = None  # The supervisor's, when it has closed the connection on purpose.
        self._opening, self._env, self._demo_task, self._goal = opening, env, demo_task, goal
        self._scene, self._canvas = Scene(os.fsdecode(opening.folder), self._send, self._edit_file), Canvas()
        self._suspender, self._system_clipboard = Suspender(self), Clipboard()
        self._overlay = Overlay(self._scene.image_renderer, self._canvas, self._write)
        actions = AppActions(
            self._send,
            self.exit,
            self._suspender.stop,
            self._edit,
            self._canvas.refresh,
            lambda: self.run_worker(self._paste_clipboard()),
            lambda: self.connection.link.is_guest,
        )
        self._keys, self._desktop = Keys(self._scene, actions), Desktop(self._write)
        self._next_frame: asyncio.TimerHandle | None = None
        self._not_before = 0.0
        self._remark = remark  # For when the next session has opened.

    @property
    def team(self) -> TeamShown | None:
        return self._scene.team

    @property
    def last_words(self) -> str:
        """For the shell that the user comes back to."""
        session = self._scene.transcript.banner.session
        if self._farewell is not None:
            return f"{printable(self._farewell)}\n"
        if self.connection.link.is_guest and session and not self._has_lost_supervisor:
            return f"{printable(session.words_on_detaching)}\n"
        return self._worktree_message or self._exit_message

    def compose(self) -> ComposeResult:
        yield self._canvas

    def on_mount(self) -> None:
        for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(
                number, lambda n=number: self.exit(return_code=128 + n)
            )
        self._suspender.listen()
        self._connect(self._opening)
        if self._demo_task:
            self._send(Prompt(self._demo_task))
        if self._goal:
            self._send(Prompt.for_goal(self._goal))
        self._draw()

    async def on_event(self, event: terminal.Event) -> None:
        """Input does not go through Textual's queues of widgets, where a later key can overtake."""
        match event:
            case terminal.Key():
                self._desktop.is_focused = True
                self._keys.press(event.key, event.character)
            case terminal.Paste():
                self._keys.paste(event.text)
            case terminal.MouseEvent():
                if not self._point(event):
                    return
            case terminal.AppFocus() | terminal.AppBlur():
                self._desktop.is_focused = isinstance(event, terminal.AppFocus)
            case _:
                await super().on_event(event)
                if not isinstance(event, terminal.Resize):
                    return
        self._draw_soon(0)

    def on_background_found(self, found: BackgroundFound) -> None:
        self._scene.has_light_background = found.is_light
        self._draw_soon(0)

    def on_features_found(self, found: FeaturesFound) -> None:
        self._scene.image_renderer.has_sixel |= found.features.has_sixel
        self._scene.image_renderer.is_old_kitty |= found.features.is_old_kitty

    def post_display_hook(self) -> None:
        self._overlay.follow_painting()

    def _point(self, event: terminal.MouseEvent) -> bool:
        mouse, viewport, x = self._scene.mouse, self._scene.viewport, event.x - MARGIN
        diff = self._scene.diff
        match event:
            case terminal.MouseScrollUp() | terminal.MouseScrollDown():
                direction = 1 if isinstance(event, terminal.MouseScrollDown) else -1
                (diff or viewport).scroll(_WHEEL_ROWS * direction)
            case terminal.MouseDown(button=1) if diff:
                diff.click(x, event.y)
            case terminal.MouseDown(button=1):
                mouse.press(viewport, x, event.y)
            case terminal.MouseMove(button=1):
                mouse.drag(viewport, x, event.y)
            case terminal.MouseUp():
                self._copy(mouse.release(viewport, x))
            case _:
                return False
        return True

    def _connect(self, opening: Open) -> None:
        if not self.connection.link.is_guest:
            self._send(opening)
        self.run_worker(self._listen())

    async def _listen(self) -> None:
        async for event in self.connection.events():
            self._scene.apply(event)
            self._react(event)
            is_stream = isinstance(event, events.Delta | events.CallOutput | events.Relayed)
            self._draw_soon(max(self._not_before - time.monotonic(), 0) if is_stream else 0)
        if not self._exit:
            self._has_lost_supervisor = True
            self._desktop.show_progress(False)
            self._remark = _CUT_SHORT if self._scene.footer.turn_began else self._remark
            self._scene.lose_supervisor()
            self._scene.ask(_RESUME, self._resume)
            self._draw_soon(0)

    def _react(self, event: events.Event) -> None:
        notify = self._scene.footer.status.notify
        match event:
            case events.StartFailed():
                self._exit_message = f"bosun: {printable(event.message)}\n"
                self.exit(return_code=2 if event.is_usage_error else 1)
            case events.SessionStarted():
                self._worktree_message = f"{printable(event.parting_words)}\n" if event.branch else ""
            case interaction.Recalled() if self._remark:  # The last of what a new session sends.
                self._scene.apply(events.Notice(self._remark))
                self._remark = ""
            case events.TurnStarted():
                self._desktop.show_progress(True)
                self._exit_message = (
                    "" if self._demo_task else "The session is saved. `bosun continue` reopens it.\n"
                )
            case events.ModelAsked():
                importlib.import_module(
                    ".render.markdown_stream", __package__
                )  # While there is nothing else to do.
            case events.TurnEnded():
                self._desktop.show_progress(False)
                if event.seconds >= _LONG_TURN_S and event.outcome != "interrupted":
                    self._desktop.notify(event.answer or "The turn has ended.", notify)
            case events.Question() if event.call_id or self._scene.footer.turn_began:
                self._desktop.notify(event.title, notify)
                self._desktop.show_progress(True, is_held_up=True)
            case events.Settled():
                self._desktop.show_progress(bool(self._scene.footer.turn_began))
            case interaction.Copy():
                self._copy(event.text)
            case interaction.Quit() | interaction.Disconnected():
                self._leave(event)

    def _leave(self, event: interaction.Quit | interaction.Disconnected) -> None:
        match event:
            case interaction.Quit(words=words):
                self._worktree_message = f"{printable(words)}\n" if words else self._worktree_message
                if not self.connection.link.is_guest:  # A guest stays until the session has ended.
                    self.exit()
            case interaction.Disconnected(reason=reason, message=message):
                self.is_detached = reason == "detached"
                left = self._worktree_message if reason == "ended" else ""
                self._farewell = f"{message}\n{left}".strip()
                self.exit(return_code=int(reason == "refused"))

    def _resume(self, answer: Answer) -> None:
        if answer.key != "y":
            self.exit(return_code=1)
            return
        session, status = self._scene.transcript.banner.session, self._scene.footer.status
        self.connection.link.close()
        self.connection = Connection(SupervisorProcess(self._env))
        self._scene.apply(interaction.Cleared())
        session_id = session.session_id if session else None
        self._connect(self._opening.resuming(session_id, status if status.permission else None))

    def _edit(self) -> None:
        from .editor import edit_externally

        draft = self._scene.composer.draft
        with self._suspender.away():
            text = edit_externally(draft.whole)
        if text is None:
            self._scene.footer.flash("The editor failed, so the draft is as it was. $EDITOR names it.")
        else:
            draft.set("")
            self._scene.composer.take_back(text)

    def _edit_file(self, path: bytes, line: int) -> bool:
        from .editor import edit_file

        with self._suspender.away():
            return edit_file(os.fsdecode(path), line)

    async def _paste_clipboard(self) -> None:
        try:
            self._keys.paste(await asyncio.to_thread(self._system_clipboard.read))
        except (ClipboardError, OSError) as error:
            self._scene.footer.flash(str(error), _LONG_FLASH_S)
        self._draw_soon(0)

    def _copy(self, text: str) -> None:
        if text:
            self._scene.footer.flash(f"Copied {counted(len(text), 'character')}.")
            if warning := self._desktop.copy(text):
                self._scene.apply(events.Notice(warning))

    def _draw_soon(self, delay_s: float) -> None:
        loop = asyncio.get_running_loop()
        if self._next_frame and self._next_frame.when() <= loop.time() + delay_s:
            return
        if self._next_frame:
            self._next_frame.cancel()
        self._next_frame = loop.call_later(delay_s, self._draw)

    def _draw(self) -> None:
        self._next_frame, began = None, time.monotonic()
        width, height = self.size
        try:
            frame = self._scene.frame(max(width - 2 * MARGIN, 8), max(height, 1))
            self._canvas.show(frame.rows, width, self._scene.palette.page)
            self._overlay.show(frame.rows)
        except Exception as error:  # A timer's callback has no one else to report to.
            self._handle_exception(error)
            return
        if isinstance(self._driver, Driver):
            self._driver.expects_secret = self._scene.questions.is_secret
        x, y = frame.cursor or (0, 0)
        self.cursor_position = Offset(x + MARGIN, y)
        # A stream never gets more than a third of the time, however hard it is to draw.
        self._not_before = began + max(_FRAME_S, 3 * (time.monotonic() - began))
        if self._scene.is_animated:
            self._draw_soon(_ANIMATION_S)

    def _send(self, request: Request) -> None:
        self.connection.send(request)

    def _write(self, sequence: str) -> None:
        if self._driver:
            self._driver.write(sequence)

    def _handle_exception(self, error: Exception) -> None:
        """In place of Textual's traceback, which would show local variables too."""
        self.failure = self.failure or getattr(error, "error", error)
        self.exit(return_code=1)

    def on_unmount(self) -> None:
        self._overlay.close()
        self._system_clipboard.close()
        self._desktop.show_progress(False)
