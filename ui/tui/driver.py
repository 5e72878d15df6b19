"""Textual's terminal driver, with bosun's own input thread.

The stock one polls ten times a second, which both wakes an idle session and delays Esc by up to a tenth of a
second, and it spins when the terminal closes.
"""

import asyncio
import codecs
import contextlib
import os
import select
import signal
from collections.abc import Iterable
from typing import Any

from textual import constants, events
from textual._xterm_parser import XTermParser
from textual.drivers.linux_driver import LinuxDriver
from textual.geometry import Size
from textual.message import Message

from ...protocol.text import one_line
from .early_input import ALTERNATE_SCREEN, EarlyInput
from .input_parser import Background, Features, InputFilter, Pasted
from .unmarked_paste import UnmarkedPaste

_ESCAPE_S = 0.01  # How long the rest of a sequence may take to follow its Esc.
_PASTE_GAP_S = 0.1  # The same for the rest of a paste, which may be crossing a network.
_ALL_KEYS = "\x1b[>25u"  # What Textual asks for. It breaks long input from an input method.
# Only keys such as Shift+Enter are encoded: by the kitty protocol, and by its like in xterm and tmux.
_AMBIGUOUS_KEYS = "\x1b[>1u\x1b[>4;1m"
_ASK_FOR_BACKGROUND = "\x1b]11;?\a"
_ASK_FOR_FEATURES = "\x1b[c"
_ASK_FOR_VERSION = "\x1b[>q"
_SAVE_TITLE, _RESTORE_TITLE = "\x1b[22;2t", "\x1b[23;2t"


class FeaturesFound(Message):
    def __init__(self, features: Features) -> None:
        super().__init__()
        self.features = features


class BackgroundFound(Message):
    def __init__(self, is_light: bool) -> None:
        super().__init__()
        self.is_light = is_light


class Driver(LinuxDriver):
    def __init__(self, *arguments: Any, early_input: EarlyInput | None = None, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._early_input, self._typed_early = early_input, list[bytes]()
        self._woken, self._waker = os.pipe()
        self.expects_secret = False
        self._title = ""  # As it is shown. Empty while the terminal has its own.
        constants.ESCAPE_DELAY = 0

    def write(self, data: str) -> None:
        """At once: waking Textual's thread for output costs more than the write."""
        if self._early_input and data == ALTERNATE_SCREEN:  # That would wipe the box.
            return
        with contextlib.suppress(OSError):  # The terminal has closed, which the input thread acts on.
            print(_AMBIGUOUS_KEYS if data == _ALL_KEYS else data, end="", file=self._file, flush=True)

    def show_title(self, title: str) -> None:
        if title != self._title and os.environ.get("TERM") != "linux":
            self.write(f"{'' if self._title else _SAVE_TITLE}\x1b]2;{one_line(title)}\a")
            self._title = title

    def start_application_mode(self) -> None:
        self._typed_early = self._early_input.hand_over() if self._early_input else []
        super().start_application_mode()
        if self._early_input:
            self.attrs_before, self._early_input = self._early_input.modes_before, None
        # Textual's own signal handler can lose the second of two quick resizes.
        asyncio.get_running_loop().add_signal_handler(signal.SIGWINCH, self._report_size)
        if os.environ.get("TERM") != "linux":
            self.write(_ASK_FOR_BACKGROUND + _ASK_FOR_FEATURES)
        if "kitty" in os.environ.get("TERM", ""):
            self.write(_ASK_FOR_VERSION)

    def stop_application_mode(self) -> None:
        self.write("\x1b[>4m" + (f"\x1b]2;\a{_RESTORE_TITLE}" if self._title else ""))
        self._title = ""
        super().stop_application_mode()

    def disable_input(self) -> None:
        os.write(self._waker, b"x")
        super().disable_input()

    def run_input_thread(self) -> None:
        while select.select([self._woken], [], [], 0)[0]:
            os.read(self._woken, 64)
        parser, sieve, decoder = (
            XTermParser(),
            InputFilter(),
            codecs.getincrementaldecoder("utf-8")("replace"),
        )
        unmarked, is_fresh = UnmarkedPaste(), bool(self._typed_early)

        def take(data: bytes) -> None:
            for item in sieve.feed(decoder.decode(data)):
                self._pass_on(
                    unmarked.feed(item) if isinstance(item, str) else [*unmarked.flush(), item], parser
                )

        typed_early, self._typed_early = self._typed_early, []
        for data in typed_early:  # Each was a read of its own.
            take(data)
            self._pass_on([] if unmarked.is_pasting else unmarked.flush(), parser)
        while not self.exit_event.is_set():
            patience_s = _PASTE_GAP_S if unmarked.is_pasting else _ESCAPE_S if is_fresh else None
            ready, _, _ = select.select([self.fileno, self._woken], [], [], patience_s)
            if self._woken in ready:
                return
            if not (is_fresh := bool(ready)):
                self._pass_on(unmarked.flush(is_secret=self.expects_secret), parser)
                self._pass_on([sieve.flush()] if sieve.is_waiting else [], parser)
                for message in parser.tick():
                    self.process_message(message)
            elif data := self._read():
                take(data)
            else:
                # The terminal has closed, so there is nothing to restore, and the event loop may be stuck in
                # a write. The supervisor ends everything when our socket closes.
                os._exit(128 + signal.SIGHUP)

    def _report_size(self) -> None:
        size = Size(*self._get_terminal_size())
        self.send_message(events.Resize(size, size))

    def _read(self) -> bytes:
        try:
            return os.read(self.fileno, 2**16)
        except OSError:
            return b""

    def _pass_on(self, items: Iterable[str | Pasted | Background | Features], parser: XTermParser) -> None:
        for item in items:
            if isinstance(item, Pasted):
                self.process_message(events.Paste(item.text))
            elif isinstance(item, Background):
                self.send_message(BackgroundFound(item.is_light))
            elif isinstance(item, Features):
                self.send_message(FeaturesFound(item))
            elif item:
                for message in parser.feed(item):
                    self.process_message(message)
