"""The command on a pseudo-terminal, and the screen that a person would see."""

import base64
import contextlib
import fcntl
import os
import re
import select
import struct
import termios

import pyte

from .waiting import until

# pyte mistakes the kitty keyboard protocol's sequences for others.
_UNKNOWN_TO_PYTE = re.compile(rb"\x1b\[[<>=?][\d;]*u|\x1b\[>[\d;]*m|\x1b\[\?\d+\$p")
_ALTERNATE_SCREEN = b"\x1b[?1049h"  # pyte has none. In a terminal it starts empty.
_DEVICE_ATTRIBUTES = "\x1b[?1;2c"


class Terminal:
    def __init__(self, project, *arguments, columns=100, rows=36, env=None, **options):
        self._master, slave = os.openpty()
        self.screen = pyte.Screen(columns, rows)
        self._emulator = pyte.ByteStream(self.screen)
        self.raw, self._shown = b"", ""
        self.resize(columns, rows)
        self.modes_before = termios.tcgetattr(self._master)
        self.process = project.start(
            *arguments,
            env={**project.env, "TERM": "xterm-256color", **(env or {})},
            terminal=os.ttyname(slave),
            **{"stdin": slave, "stdout": slave, "stderr": slave, **options},
        )
        os.close(slave)

    def resize(self, columns, rows):
        self.screen.resize(rows, columns)
        fcntl.ioctl(self._master, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    @property
    def modes(self):
        return termios.tcgetattr(self._master)

    @property
    def text(self):
        had = len(self.raw)
        with contextlib.suppress(OSError):
            while select.select([self._master], [], [], 0)[0] and (data := os.read(self._master, 2**16)):
                self.raw += data
                self._emulator.feed(_UNKNOWN_TO_PYTE.sub(b"", data).replace(_ALTERNATE_SCREEN, b"\x1b[2J"))
        if self.screen.dirty or len(self.raw) != had:  # Else polling costs as much as the program.
            self.screen.dirty.clear()
            rows, columns = [self.screen.buffer[y] for y in range(self.screen.lines)], self.screen.columns
            self._shown = "\n".join("".join([row[x].data for x in range(columns)]).rstrip() for row in rows)
        return self._shown

    def until(self, condition):
        """Goes on reading meanwhile, or the program would block on its output."""
        return until(
            lambda: (self.text, condition())[1], lambda: f"a condition, with this screen:\n{self.text}"
        )

    def see(self, text):
        self.until(lambda: text in self.text)

    def press(self, keys):
        """As typed. The TUI takes lines that come in a rush for a paste, so a no-op follows each Enter."""
        if "\r" in keys and "\x1b[200~" not in keys and self._is_full_screen:
            keys = keys.replace("\r", f"\r{_DEVICE_ATTRIBUTES}")
        self.write(keys)

    def write(self, keys):
        os.write(self._master, keys.encode())

    @property
    def _is_full_screen(self):
        return self.raw.rfind(_ALTERNATE_SCREEN) > self.raw.rfind(b"\x1b[?1049l")

    def send(self, line):
        self.press(f"{line}\r")

    def ready(self):
        """The session is open, and the footer is complete."""
        self.until(lambda: "sandbox" in self.text.splitlines()[-1])
        return self

    def find(self, text):
        """Its column and row."""
        self.see(text)
        return next((line.index(text), y) for y, line in enumerate(self.text.splitlines()) if text in line)

    def mouse(self, button, x, y, end="M"):
        self.press(f"\x1b[<{button};{x + 1};{y + 1}{end}")

    def click(self, x, y, times=1):
        self.press(f"\x1b[<0;{x + 1};{y + 1}M\x1b[<0;{x + 1};{y + 1}m" * times)

    @property
    def clipboard(self):
        copies = re.findall(rb"\x1b]52;c;(.*?)\a", self.text and self.raw)
        return base64.b64decode(copies[-1]).decode() if copies else None

    def wait_for_exit(self):
        self.until(lambda: self.process.poll() is not None)
        assert "Traceback" not in self.text, self.text
        return self.process.returncode

    def close(self):
        if self._master >= 0:
            os.close(self._master)
            self._master = -1
