"""Suspend the TUI for the shell (Ctrl+Z) or an editor, and resume it.

Textual's own Ctrl+Z stops this process alone, so a shell that started it through `uv run` never gets the
terminal, and it stops even where no shell could continue it.
"""

import asyncio
import contextlib
import os
import signal
import termios
from collections.abc import Iterator

from textual.app import App

_LOCAL_MODES = 3


class Suspender:
    def __init__(self, app: App[None]) -> None:
        self._app = app

    def listen(self) -> None:
        loop = asyncio.get_running_loop()
        loop.add_signal_handler(signal.SIGTSTP, self.stop)
        loop.add_signal_handler(signal.SIGCONT, self._recover)

    def stop(self) -> None:
        """Returns after `fg`."""
        with self.away():
            os.killpg(0, signal.SIGTSTP)

    @contextlib.contextmanager
    def away(self) -> Iterator[None]:
        with self._app.suspend():
            for number in (signal.SIGTSTP, signal.SIGCONT):  # Ctrl+Z in an editor has to stop us too.
                asyncio.get_running_loop().remove_signal_handler(number)
            yield
            with contextlib.suppress(termios.error):
                termios.tcdrain(0)  # After `bg`, this stops us again until `fg`.
        self.listen()
        self._app.screen.refresh()

    def _recover(self) -> None:
        """From a SIGSTOP, during which a shell may have reset the terminal."""
        with contextlib.suppress(termios.error):
            termios.tcdrain(0)
            if termios.tcgetattr(0)[_LOCAL_MODES] & termios.ICANON:
                with self.away():
                    pass
