"""Drafting a commit message."""

from ...protocol.text import valid_text
from ..context.diffs import diff_excerpt
from ..conversation.state import Conversation
from ..git.changes import Changes
from ..permissions.gate import Gate
from .side_request import draft

_INSTRUCTION = (
    "Write the message for this commit, in the style of the recent subjects: a subject of at most 72 "
    "characters, and, only if the reason is not plain from it, a blank line and a short body."
)


async def commit_message(conversation: Conversation, gate: Gate, changes: Changes, wish: str) -> str:
    patch = await diff_excerpt(conversation, gate, changes)
    recent = valid_text(await changes.git.read("log", "-8", "--format=%s") or "(none)")
    instruction, source = f"{_INSTRUCTION} {wish}".rstrip(), f"Recent subjects:\n{recent}\n{patch}"
    return await draft(conversation, "a commit message", instruction, source)
