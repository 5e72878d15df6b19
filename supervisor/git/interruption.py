"""Protecting bosun's own git commands from an interruption, and tidying up after one that was killed."""

import contextlib
import subprocess
from collections.abc import AsyncIterator, Sequence
from contextvars import ContextVar
from pathlib import Path

import trio

from ..errors import plain_nursery
from ..processes.table import wait_for_exit
from .client import Repository

_STUCK_S = 30
_LOCKING_COMMANDS = ("branch", "reset", "update-ref")  # Each is brief, and fails on another's lock.
_cancellation: ContextVar[trio.Event | None] = ContextVar("cancellation", default=None)


@contextlib.asynccontextmanager
async def uninterrupted() -> AsyncIterator[None]:
    """Esc waits for the block. But a git that hangs meanwhile, as a filter can make it, is killed."""

    async def watch() -> None:
        with contextlib.suppress(trio.Cancelled):  # The caller meets it at its next checkpoint.
            await trio.sleep_forever()
        cancelled.set()

    cancelled, outer = trio.Event(), _cancellation.get()
    token = _cancellation.set(cancelled if outer is None else outer)  # An outer block hides it from this one.
    try:
        async with plain_nursery() as nursery:
            nursery.start_soon(watch)
            with trio.CancelScope(shield=True):
                yield
            nursery.cancel_scope.cancel()
    finally:
        _cancellation.reset(token)


async def wait_unless_stuck(process: subprocess.Popen[bytes]) -> int:
    while (cancelled := _cancellation.get()) is not None:
        with trio.move_on_after(_STUCK_S):
            return await wait_for_exit(process)
        if cancelled.is_set():
            process.kill()
    return await wait_for_exit(process)


def locks_in_reach(arguments: Sequence[str], repository: Repository) -> set[Path]:
    """The existing lock files that this git command may have taken. Other branches' are someone else's."""
    if (command := arguments[0]) not in _LOCKING_COMMANDS:
        return set()
    branches = {word.removeprefix("refs/heads/") for word in arguments[1:]}
    if command == "reset" or "HEAD" in arguments:
        branches.add(repository.read_branch() or "")
    shared, heads = repository.common_dir, repository.common_dir / "refs/heads"
    locks = {*shared.glob("packed-refs.lock"), *shared.glob("reftable/*.lock")}
    locks |= {one for one in heads.rglob("*.lock") if str(one.relative_to(heads).with_suffix("")) in branches}
    return locks.union(repository.git_dir.glob("*.lock" if command == "reset" else "[A-Z]*.lock"))
