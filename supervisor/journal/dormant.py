"""How to reopen a detached session that has exited for being idle.

Its flags, such as a budget or a tighter permission, are in no other file. Opening it in any way, or stopping
it, removes the record.
"""

import contextlib
from pathlib import Path

import msgspec

from ...protocol.requests import Open
from ...protocol.system.atomic import replace_file

_NAME = "dormant.json"


def mark_dormant(folder: Path, opening: Open) -> None:
    replace_file(folder / _NAME, msgspec.json.encode(opening), new_mode=0o600)


def dormant_opening(folder: Path) -> Open | None:
    try:
        return msgspec.json.decode((folder / _NAME).read_bytes(), type=Open)
    except (OSError, msgspec.DecodeError):
        return None


def forget_dormant(folder: Path) -> None:
    with contextlib.suppress(OSError):
        (folder / _NAME).unlink()
