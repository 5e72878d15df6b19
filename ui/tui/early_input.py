"""The input box while Textual is loading. It shows what is typed, and keeps every key for the application.

Keep its imports light, since it is drawn as soon as they are done.
"""

import contextlib
import os
import re
import select
import signal
import termios
import threading
import tty

FIRST_HINT = "Describe a task · / commands · @ files · ! shell"
ALTERNATE_SCREEN = "\x1b[?1049h"
_ENTER = f"{ALTERNATE_SCREEN}\x1b[?25l\x1b[?7l\x1b[?2004h"  # No cursor, no wrapping, and pastes are marked.
_LEAVE = "\x1b[?2004l\x1b[?7h\x1b[?1049l\x1b[?25h"
_BACKSPACE, _CTRL_C = "\x7f", b"\x03"
_READ_BYTES = 2**16


class EarlyInput:
    def __init__(self) -> None:
        self.modes_before = termios.tcgetattr(0)
        self._reads: list[bytes] = []
        self._has_terminal = True
        self._woken, self._waker = os.pipe()
        self._reader = threading.Thread(target=self._read, daemon=True)

    def start(self) -> None:
        modes = termios.tcgetattr(0)
        modes[tty.LFLAG] &= ~(termios.ECHO | termios.ICANON | termios.IEXTEN | termios.ISIG)
        modes[tty.IFLAG] &= ~(termios.IXON | termios.ICRNL)
        modes[tty.CC][termios.VMIN] = 1
        termios.tcsetattr(0, termios.TCSANOW, modes)
        if self.modes_before[tty.IFLAG] & termios.ICRNL and select.select([0], [], [], 0)[0]:
            # Until now the terminal has turned each Enter into Ctrl+J, which would not send the message.
            self._reads.append(os.read(0, _READ_BYTES).replace(b"\n", b"\r"))
        self._reader.start()

    def hand_over(self) -> list[bytes]:
        """Gives what was typed. The screen and the modes are now the caller's to restore."""
        self._has_terminal = False
        os.write(self._waker, b"x")
        if self._reader.is_alive():
            self._reader.join()
        os.close(self._woken)
        os.close(self._waker)
        return self._reads

    def close(self) -> None:
        if self._has_terminal:
            self.hand_over()
            with contextlib.suppress(OSError, termios.error):
                termios.tcsetattr(0, termios.TCSANOW, self.modes_before)
                os.write(2, _LEAVE.encode())

    def _read(self) -> None:
        with contextlib.suppress(OSError):
            os.write(2, (_ENTER + _box(self._reads)).encode())
            while self._woken not in select.select([0, self._woken], [], [])[0]:
                if not (data := os.read(0, _READ_BYTES)):
                    return
                self._reads.append(data)
                if data == _CTRL_C:
                    os.kill(os.getpid(), signal.SIGINT)
                os.write(2, _box(self._reads).encode())


def _draft(typed: bytes) -> str:
    """Up to the first key that only the application knows what to do with."""
    draft: list[str] = []
    for key in re.split("[\0-\x1f\x80-\x9f]", typed.decode(errors="ignore"), maxsplit=1)[0]:
        draft[-1:] = [] if key == _BACKSPACE else [*draft[-1:], key]
    return "".join(filter(str.isprintable, draft))


def _box(reads: list[bytes]) -> str:
    """In the place where the first frame has it."""
    draft = _draft(b"".join(reads))
    columns, rows = os.get_terminal_size(2)
    rule = f"\x1b[2m{'─' * (columns - 2)}"
    cursor = "\x1b[7m \x1b[27m"
    field = f"{draft[-max(columns - 6, 1) :]}{cursor}" if draft else f"{cursor}\x1b[2m{FIRST_HINT}"
    lines = enumerate((rule, f"› {field}", rule), rows - 3)
    return "".join(f"\x1b[{row};2H{line}\x1b[0m\x1b[K" for row, line in lines) if rows > 3 else ""
