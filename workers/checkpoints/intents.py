"""Write-ahead intents for calls and undos that are under way.

The owner holds a lock on each, which the kernel drops when it dies.
"""

import contextlib
import os
import threading
import time
from collections.abc import Iterator
from typing import BinaryIO

import msgspec

from ...protocol.system.atomic import create_locked, try_lock
from ..runtime import uninterrupted
from .formats import Intent
from .store import Store, read

HEARTBEAT_S = 0.1
_SILENT_S = 5


class PendingIntent:
    """Its file's time says how long the owner lived, so later changes are not laid at its door."""

    def __init__(self, store: Store, intent: Intent) -> None:
        self.intent = intent
        self._path = store.path("intents", os.urandom(8).hex())
        file = create_locked(self._path, msgspec.msgpack.encode(intent))
        self._is_over = threading.Event()
        self._heartbeat = threading.Thread(target=self._beat, args=(file,), daemon=True)
        with uninterrupted():  # The thread inherits the mask, which leaves signals to the main thread.
            self._heartbeat.start()

    @contextlib.contextmanager
    def finishing(self) -> Iterator[None]:
        """Around the work that records it. If that fails, it is abandoned."""
        try:
            yield
        except BaseException:
            self.abandon()
            raise
        os.unlink(self._path)
        self.abandon()

    def abandon(self) -> None:
        """The next job records what can still be told of it."""
        self._is_over.set()
        self._heartbeat.join()

    def _beat(self, file: BinaryIO) -> None:
        with file:
            while not self._is_over.wait(HEARTBEAT_S):
                with contextlib.suppress(OSError):
                    os.utime(file.fileno())


def all_intents(store: Store) -> list[Intent]:
    return [intent for path in _paths(store) if (intent := read(path, Intent))]


def live_intents(store: Store) -> Iterator[Intent]:
    """By their heartbeat: trying the lock could keep its owner from taking it."""
    for path in _paths(store):
        with contextlib.suppress(FileNotFoundError):
            if os.stat(path).st_mtime > time.time() - _SILENT_S and (intent := read(path, Intent)):
                yield intent


def abandoned(store: Store) -> Iterator[tuple[Intent, float]]:
    """Each with its owner's last sign of life. It is removed when the next one is asked for."""
    for path in _paths(store):
        with contextlib.suppress(FileNotFoundError), open(path, "rb") as file:
            if not try_lock(file):
                continue
            if intent := read(path, Intent):
                yield intent, os.fstat(file.fileno()).st_mtime
            os.unlink(path)


def _paths(store: Store) -> list[str]:
    return [store.path("intents", name) for name in os.listdir(store.path("intents")) if "." not in name]
