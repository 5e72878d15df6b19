"""The terminal's raw mode, which is undone on exit and on a signal."""

import contextlib
import os
import signal
import termios
from collections.abc import Iterator

_INPUT, _LOCAL, _CHARACTERS = 0, 3, 6
_STOPPING = (signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT, signal.SIGTSTP)


@contextlib.contextmanager
def raw_keys(screen: int) -> Iterator[bool]:
    """Gives whether the terminal was echoing. An editor's shell window is not, as it shows input itself."""
    before, raw = termios.tcgetattr(0), termios.tcgetattr(0)
    raw[_INPUT] &= ~termios.ICRNL
    raw[_LOCAL] &= ~(termios.ICANON | termios.ECHO | termios.ECHONL | termios.IEXTEN)
    raw[_CHARACTERS][termios.VMIN], raw[_CHARACTERS][termios.VTIME] = 1, 0
    marks_pastes = os.environ.get("TERM", "dumb") != "dumb"

    def switch(is_raw: bool) -> None:
        with contextlib.suppress(OSError, termios.error):  # The terminal may have closed.
            if not is_raw:
                termios.tcflush(0, termios.TCIFLUSH)  # Or the shell would get the rest of a paste.
            termios.tcsetattr(0, termios.TCSANOW, raw if is_raw else before)
            if marks_pastes:
                os.write(screen, b"\x1b[?2004h" if is_raw else b"\x1b[?2004l")

    def obey(number: int, _: object) -> None:
        switch(is_raw=False)
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)  # Only Ctrl+Z returns from this, after `fg`.
        signal.signal(number, obey)
        switch(is_raw=True)

    unhandled = [number for number in _STOPPING if signal.getsignal(number) is signal.SIG_DFL]
    try:
        for number in unhandled:
            signal.signal(number, obey)
        switch(is_raw=True)
        yield bool(before[_LOCAL] & termios.ECHO)
    finally:
        switch(is_raw=False)
        for number in unhandled:
            signal.signal(number, signal.SIG_DFL)
