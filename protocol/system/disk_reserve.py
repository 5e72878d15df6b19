"""Disk space that is held back, so that a session can go on when a command has filled the disk."""

import contextlib
import os
from pathlib import Path
from typing import IO

_RESERVE_BYTES = 8 * 2**20
_FULL_BYTES = 2 * 2**20  # With less than this, a checkpoint may be refused.


class DiskReserve:
    def __init__(self) -> None:
        self._file: IO[bytes] | None = None  # It has no name, so no kill leaves it behind.
        self._size = 0
        self._was_released = False

    def hold(self, folder: Path) -> None:
        """Before a command. Never more than half of what is left."""
        self.release_if_full()
        self._was_released = False
        if self._size == _RESERVE_BYTES:
            return
        import tempfile

        with contextlib.suppress(OSError):
            self._file = self._file or tempfile.TemporaryFile(dir=folder, buffering=0)  # noqa: SIM115
            size = min(_RESERVE_BYTES, (_free_bytes(self._file) + self._size - _FULL_BYTES) // 2)
            if size > self._size:
                self._size = size
                _allocate(self._file, size)

    def release_if_full(self) -> None:
        with contextlib.suppress(OSError):
            if self._file and self._size and _free_bytes(self._file) < _FULL_BYTES:
                self._file.truncate(0)
                self._size, self._was_released = 0, True

    def has_run_out(self) -> bool:
        """After a command: whether the disk has become full since `hold`."""
        self.release_if_full()
        return self._was_released


def _free_bytes(file: IO[bytes]) -> int:
    disk = os.fstatvfs(file.fileno())
    return disk.f_bavail * disk.f_frsize


def _allocate(file: IO[bytes], size: int) -> None:
    if hasattr(os, "posix_fallocate"):
        os.posix_fallocate(file.fileno(), 0, size)
    else:
        os.pwrite(file.fileno(), bytes(size), 0)


disk_reserve = DiskReserve()  # One for the process, since all of its agents write to the same disk.
