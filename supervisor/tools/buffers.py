"""An editor's unsaved text: reads show it, and it is saved, with the user's consent, before a file changes.

Every change still goes to the disk through the file worker. So the sandbox holds it, and the checkpoint
before it has the user's own text to go back to.
"""

import os
from pathlib import Path

from ...protocol.events import Option
from ...protocol.jobs import DigestText, TextDigest, text_digest
from ...protocol.text import valid_text
from ..errors import ToolError
from ..frontend import EditorBuffers
from ..processes.worker import JobFailedError
from .base import ToolContext


async def text_to_show(path: Path, buffers: EditorBuffers, call: ToolContext) -> str | None:
    """None for what is on disk. An editor may not yet have loaded what this turn has written."""
    if not (found := await _unsaved(path, buffers, call)):
        return None
    text, on_disk = found
    if 0 < call.turn.began_at <= on_disk.changed_at:
        return None
    call.conversation.secret_scanner.scan_text(path.name, text)
    return text


async def require_saved(path: Path, buffers: EditorBuffers, call: ToolContext) -> None:
    """It asks, since the protocol cannot tell unsaved text from a buffer that is behind its file."""
    if not await _unsaved(path, buffers, call):
        return
    name = call.workspace.show(path)
    options = Option("y", "Save it and go on"), Option("n", "Leave the file alone")
    if buffers.can_save and await call.frontend.choose(f"{name} has unsaved changes", *options) == "y":
        await buffers.text_of(str(path), saves=True)
    if await _unsaved(path, buffers, call):
        raise ToolError(
            f"Nothing was changed: {name} has unsaved changes in the user's editor. "
            "Ask them to save or revert it first, and do not change it in another way."
        )


async def _unsaved(path: Path, buffers: EditorBuffers, call: ToolContext) -> tuple[str, TextDigest] | None:
    """The editor is asked only about a text file that the call's sandbox can read."""
    try:
        job = DigestText(os.fsencode(path), workspace=call.workspace_root)
        on_disk = await call.ask_file_worker(job, TextDigest)
    except JobFailedError:
        return None
    buffers.saved_versions.add((name := valid_text(str(path)), on_disk.digest))
    text = await buffers.text_of(name)
    return None if text is None or (name, text_digest(text)) in buffers.saved_versions else (text, on_disk)
