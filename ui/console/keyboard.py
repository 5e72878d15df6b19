"""Keyboard input: lines typed at the terminal or piped in, read without blocking the event loop."""

import codecs
import contextlib
import os
import select
import termios
from collections.abc import Iterator

import trio

from .line_editor import PASTE_END, PASTE_START, LineEditor
from .raw_mode import raw_keys
from .writer import Writer

# How long the rest of a paste may take to follow. A secret's must never be left for the next reader.
_QUIET_S, _SECRET_QUIET_S, _MARKED_QUIET_S = 0.015, 0.1, 2.0


class Keyboard:
    """Use one for all the questions of a run: it may have read ahead in a pipe."""

    def __init__(self) -> None:
        self._is_terminal = os.isatty(0)
        self._screen = 2 if os.isatty(2) else 0
        self._echo: Writer | None = None
        self._editor = LineEditor()
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._burst = self._aside = ""
        self._piped = b""

    @staticmethod
    def is_there() -> bool:
        """A background job that read the terminal would be stopped."""
        with contextlib.suppress(OSError):
            return os.isatty(2) and os.tcgetpgrp(0) == os.getpgrp()
        return False

    @property
    def echoes(self) -> bool:
        """If so, Enter has started a new row."""
        return self._is_terminal

    @contextlib.contextmanager
    def listening(self) -> Iterator[None]:
        """Around `read_line`, and from before the prompt is shown."""
        with raw_keys(self._screen) if self._is_terminal else contextlib.nullcontext(False) as echoes:
            self._echo = Writer(self._screen) if echoes else None
            yield

    def forget_typed(self, *, next_is_secret: bool = False) -> None:
        """What was typed before a question appeared is no answer to it."""
        if self._is_terminal:
            self._editor.line = self._burst = ""
            self._editor.entered.clear()
            self._editor.is_secret = next_is_secret
            with contextlib.suppress(termios.error):
                termios.tcflush(0, termios.TCIFLUSH)

    @property
    def has_draft(self) -> bool:
        return bool(self._aside or self._editor.line)

    def set_draft_aside(self) -> None:
        self._aside += self._editor.line
        self._editor.line = ""

    def add_to_draft(self, text: str) -> None:
        self._aside += text

    def resume_draft(self) -> str:
        """Gives it as it is to be shown after the prompt."""
        self._editor.line, self._aside = self._aside + self._editor.line, ""
        return self._editor.shown(self._editor.line) if self._echo else ""

    async def read_line(self) -> str | None:
        """None at the end of the input. A paste is part of one line, with its breaks."""
        return await (self._typed_line() if self._is_terminal else self._piped_line())

    async def _typed_line(self) -> str | None:
        while not self._editor.entered:
            if not await self._gather():
                return None
            burst, self._burst = self._burst, ""
            if (echo := self._editor.feed(burst)) and self._echo:
                await self._echo.write(echo)
        return self._editor.entered.popleft()

    async def _gather(self) -> bool:
        """Until the keys pause. False if the terminal has closed."""
        data = await _read()
        while data:
            self._burst += self._decoder.decode(data)
            with trio.move_on_after(self._quiet_s()) as quiet:
                data = await _read()
            if quiet.cancelled_caught:
                return True
        return False

    def _quiet_s(self) -> float:
        if self._burst.rfind(PASTE_START) > self._burst.rfind(PASTE_END):
            return _MARKED_QUIET_S
        if len(self._burst) == 1 and self._burst.isprintable():
            return 0
        return _SECRET_QUIET_S if self._editor.is_secret else _QUIET_S

    async def _piped_line(self) -> str | None:
        while b"\n" not in self._piped:
            data = await _read()
            if not data and not self._piped:
                return None
            self._piped += data or b"\n"
        line, _, self._piped = self._piped.partition(b"\n")
        return line.decode("utf-8-sig", "replace").removesuffix("\r")


async def _read() -> bytes:
    try:
        while not select.select([0], [], [], 0)[0]:  # Asked again, as a flush may have come between.
            await trio.lowlevel.wait_readable(0)
        return os.read(0, 2**16)
    except OSError:
        return b""
