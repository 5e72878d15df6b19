"""A shim's request to run a program. `workers/shell/shim.py` writes it, and describes its form."""

import os
import stat
from pathlib import Path

import msgspec

from ....protocol.jobs import RunProgram

_MAX_BYTES = 8 * 2**20  # More than the kernel lets a program be given.


class Invocation(msgspec.Struct, frozen=True):
    argv: tuple[str, ...]
    folder: Path  # As the sandbox names it.
    env: dict[str, str]
    umask: int = 0o022
    descriptors: tuple[int, ...] = ()
    ancestors: tuple[str, ...] = ()  # The programs above it, in git's sandbox.

    def as_job(self) -> RunProgram:
        return RunProgram(
            tuple(map(os.fsencode, self.argv)),
            bytes(self.folder),
            {os.fsencode(name): os.fsencode(value) for name, value in self.env.items()},
            descriptors=self.descriptors,
            umask=self.umask,
        )


def read_invocation(descriptors: list[int]) -> Invocation:
    """From the first, about the rest."""
    file, *rest = descriptors
    status = os.fstat(file)
    if not stat.S_ISREG(status.st_mode) or status.st_size > _MAX_BYTES:
        raise ValueError("the request is no file of a possible size")
    return parse_invocation(os.pread(file, status.st_size, 0), len(rest))


def parse_invocation(data: bytes, descriptors: int) -> Invocation:
    """Raises `ValueError` unless it is whole, and comes with that many descriptors."""
    folder, umask, numbers, ancestors, count, *rest, end = os.fsdecode(data).split("\0")
    places, argv = tuple(map(int, numbers.split())), rest[: int(count)]
    is_whole = not end and 0 < int(count) == len(argv) and len(set(places)) == len(places) == descriptors
    if not (is_whole and folder.startswith("/") and all(0 <= place < 1024 for place in places)):
        raise ValueError("the request is damaged")
    entries = (entry.partition("=") for entry in rest[len(argv) :])
    env = {name: value for name, _, value in entries if name}
    return Invocation(tuple(argv), Path(folder), env, int(umask) & 0o777, places, tuple(ancestors.split("/")))
