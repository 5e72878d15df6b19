"""Reading a fast stream in batches, since waking up for a chunk costs more than decoding it."""

from collections.abc import AsyncGenerator
from contextlib import aclosing

import trio

BATCH_S = 1 / 15  # Text that is shown this often still seems to flow.
_UNPACED_S = 0.25  # A short reply is never held up.
_WAITED_S = 0.0005  # A read that takes longer has found nothing in the buffers.
_FAST_S = BATCH_S / 4  # With longer gaps, a batch would hold too few chunks to save anything.


async def paced(chunks: AsyncGenerator[bytes, None]) -> AsyncGenerator[bytes, None]:
    """Whenever it has caught up with a fast stream, it lets the socket fill for a moment."""
    began = None
    async with aclosing(chunks):
        asked = trio.current_time()
        async for chunk in chunks:
            now = trio.current_time()
            began = now if began is None else began
            yield chunk
            if _WAITED_S < now - asked < _FAST_S and now - began > _UNPACED_S:
                await trio.sleep(BATCH_S)
            asked = trio.current_time()
