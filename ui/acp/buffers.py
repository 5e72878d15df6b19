"""Reading and saving the editor's buffers. Only the user's own text is ever written through the editor."""

import asyncio

import acp

from ...protocol.interaction import BufferWanted
from ...protocol.requests import Buffer
from ...protocol.text import valid_text

_PATIENCE_S = 10
_MAX_CHARS = 2**20


async def fetch_buffer(editor: acp.Client, session_id: str, wanted: BufferWanted) -> Buffer:
    """An editor refuses a file that is not its project's. Then, as after any fault, the disk counts."""
    try:
        async with asyncio.timeout(_PATIENCE_S):
            text = (await editor.read_text_file(session_id=session_id, path=wanted.path)).content
            if wanted.saves:
                await editor.write_text_file(session_id=session_id, path=wanted.path, content=text)
    except (acp.RequestError, ValueError, TimeoutError, ConnectionError):
        return Buffer(wanted.id)
    return Buffer(wanted.id, valid_text(text) if len(text) <= _MAX_CHARS else None)
