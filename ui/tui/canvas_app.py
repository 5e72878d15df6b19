"""A Textual application that is one canvas: input in order, paced frames, signals and suspending."""

import asyncio
import os
import signal
import time
from abc import abstractmethod

from textual import events as terminal
from textual.app import App, ComposeResult
from textual.geometry import Offset

from ...protocol.events import Notice
from ...protocol.text import counted
from .canvas import MARGIN, Canvas
from .desktop import Desktop
from .driver import Driver
from .input.field import Panel
from .scene import Scene
from .suspend import Suspender

_FRAME_S = 1 / 60
_ANIMATION_S = 0.1
_WHEEL_ROWS = 3


class CanvasApp(App[None], inherit_bindings=False):
    ALLOW_SELECT = ENABLE_COMMAND_PALETTE = False

    def __init__(self) -> None:
        super().__init__(driver_class=Driver, ansi_color=True)
        self.failure: Exception | None = None
        self._canvas, self._suspender, self._desktop = Canvas(), Suspender(self), Desktop(self._write)
        self._next_frame: asyncio.TimerHandle | None = None
        self._not_before = 0.0

    @abstractmethod
    def _begin(self) -> None: ...

    @abstractmethod
    def _press(self, key: str, character: str | None) -> None: ...

    @abstractmethod
    def _paste(self, text: str) -> None: ...

    @abstractmethod
    def _point(self, event: terminal.MouseEvent) -> bool:
        """Whether it has changed anything."""

    @abstractmethod
    def _paint(self, width: int, height: int) -> Panel:
        """Show a frame on the canvas. The width is without the margins."""

    @property
    @abstractmethod
    def _shown_scene(self) -> Scene | None: ...

    def compose(self) -> ComposeResult:
        yield self._canvas

    def on_mount(self) -> None:
        for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(
                number, lambda n=number: self.exit(return_code=128 + n)
            )
        self._suspender.listen()
        self._begin()
        self._draw()

    async def on_event(self, event: terminal.Event) -> None:
        """Input does not go through Textual's queues of widgets, where a later key can overtake."""
        match event:
            case terminal.Key():
                self._desktop.is_focused = True
                self._press(event.key, event.character)
            case terminal.Paste():
                self._paste(event.text)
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

    def _point_in(self, scene: Scene, event: terminal.MouseEvent, top: int = 0) -> bool:
        """`top` is the row of the screen at which its transcript begins."""
        mouse, viewport, diff, x = scene.mouse, scene.viewport, scene.diff, event.x - MARGIN
        match event:
            case terminal.MouseScrollUp() | terminal.MouseScrollDown():
                direction = 1 if isinstance(event, terminal.MouseScrollDown) else -1
                (diff or viewport).scroll(_WHEEL_ROWS * direction)
            case terminal.MouseDown(button=1) if diff:
                diff.click(x, event.y)
            case terminal.MouseDown(button=1) if event.y >= top:
                mouse.press(viewport, x, event.y - top)
            case terminal.MouseMove(button=1):
                mouse.drag(viewport, x, event.y - top)
            case terminal.MouseUp():
                self._copy(scene, mouse.release(viewport, x))
            case _:
                return False
        return True

    def _copy(self, scene: Scene, text: str) -> None:
        if text:
            scene.footer.flash(f"Copied {counted(len(text), 'character')}.")
            if warning := self._desktop.copy(text):
                scene.apply(Notice(warning))

    def _edit_file(self, path: bytes, line: int) -> bool:
        from .editor import edit_file

        with self._suspender.away():
            return edit_file(os.fsdecode(path), line)

    def _draw_after_a_rest(self) -> None:
        """For a stream, which never gets more than a third of the time, however hard it is to draw."""
        self._draw_soon(max(self._not_before - time.monotonic(), 0))

    def _draw_soon(self, delay_s: float) -> None:
        loop = asyncio.get_running_loop()
        if self._next_frame and self._next_frame.when() <= loop.time() + delay_s:
            return
        if self._next_frame:
            self._next_frame.cancel()
        self._next_frame = loop.call_later(delay_s, self._draw)

    def _draw(self) -> None:
        self._next_frame, began = None, time.monotonic()
        if self._exit:  # The terminal may be the shell's again.
            return
        width, height = self.size
        try:
            frame = self._paint(max(width - 2 * MARGIN, 8), max(height, 1))
        except Exception as error:  # A timer's callback has no one else to report to.
            self._handle_exception(error)
            return
        scene = self._shown_scene
        if isinstance(self._driver, Driver):
            self._driver.expects_secret = scene is not None and scene.questions.is_secret
        x, y = frame.cursor or (0, 0)
        self.cursor_position = Offset(x + MARGIN, y)
        if (update := self._canvas.take_update()) and not self._batch_count:
            self._display(self.screen, update)  # pyright: ignore[reportArgumentType]
        elif update:  # Textual is laying out, and drops what is displayed meanwhile.
            self._canvas.refresh()
        self._not_before = began + max(_FRAME_S, 3 * (time.monotonic() - began))
        if scene and scene.is_animated:
            self._draw_soon(_ANIMATION_S)

    def _write(self, sequence: str) -> None:
        if self._driver:
            self._driver.write(sequence)

    def _handle_exception(self, error: Exception) -> None:
        """In place of Textual's traceback, which would show local variables too."""
        self.failure = self.failure or getattr(error, "error", error)
        self.exit(return_code=1)
