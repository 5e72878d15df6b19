"""How to reopen a detached session that has exited for being idle.

Its flags, such as a budget or a tighter permission, are in no other file. Opening it in any way, or stopping
it, removes the record.
"""

import contextlib
from collections.abc import Iterator
from pathlib import Path

import msgspec

from ...protocol.live import LiveStatus
from ...protocol.requests import Open
from ...protocol.system.atomic import replace_file

_NAME, _STATUS = "dormant.json", "dormant-status.json"


def mark_dormant(folder: Path, opening: Open, status: LiveStatus) -> None:
    replace_file(folder / _STATUS, msgspec.json.encode(status), new_mode=0o600)
    replace_file(folder / _NAME, msgspec.json.encode(opening), new_mode=0o600)


def dormant_opening(folder: Path) -> Open | None:
    try:
        return msgspec.json.decode((folder / _NAME).read_bytes(), type=Open)
    except (OSError, msgspec.DecodeError):
        return None


def dormant_statuses(sessions: Path) -> Iterator[LiveStatus]:
    """How each stood when it exited."""
    for mark in sessions.glob(f"*/{_NAME}"):
        with contextlib.suppress(OSError, msgspec.DecodeError):
            yield msgspec.json.decode(mark.with_name(_STATUS).read_bytes(), type=LiveStatus)


def forget_dormant(folder: Path) -> None:
    with contextlib.suppress(OSError):
        (folder / _NAME).unlink()
        (folder / _STATUS).unlink()
