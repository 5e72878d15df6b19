"""When a session prunes: in a thread, once it has got going, and then every hour."""

import threading
from pathlib import Path

import trio

_FIRST_S = 2
_EVERY_S = 3600
_AT_CLOSE_S = 0.25


async def prune_in_background(home: Path, max_mb: int) -> None:
    """Until it is cancelled. A session too short to have finished gives it a moment then."""
    thread: threading.Thread | None = None
    try:
        await trio.sleep(_FIRST_S)
        while True:
            thread = _start(home, max_mb)
            await trio.sleep(_EVERY_S)
    finally:
        if (thread := thread or _start(home, max_mb)).is_alive():
            with trio.CancelScope(shield=True):
                await trio.to_thread.run_sync(thread.join, _AT_CLOSE_S)


def _start(home: Path, max_mb: int) -> threading.Thread:
    from .prune import prune  # Not before the first request.

    thread = threading.Thread(target=prune, args=(home, max_mb * 2**20), name="prune", daemon=True)
    thread.start()
    return thread
