"""The tools that keep notes: save_memory and scratchpad."""

from typing import Annotated

from msgspec import Meta

from ....protocol.text import headline
from ...errors import ToolError, UsageError
from ...journal.entries import Jotted
from ...permissions.types import Effects
from ...remedies import ADD_NOTE
from ...skills.memory import Memory
from ...workspace.paths import Paths
from ..base import InteractiveTool, Result, Tool, ToolContext


class SaveMemory(Tool, frozen=True):
    """Save one short, lasting fact or preference for all later sessions in this project."""

    note: str

    def effects(self, paths: Paths) -> Effects:
        return Effects(changes_session=True)

    async def run(self, call: ToolContext) -> Result:
        # Such runs are given text that nobody has vetted, and must leave nothing behind.
        if call.permissions.is_read_only:
            advice = call.frontend.audience.advise(ADD_NOTE)
            raise ToolError(f"Nothing is saved while changes are refused. {advice}")
        if not self.note.strip():
            raise ToolError("The note is empty.")
        try:
            note = call.conversation.redactor.text(self.note)
            Memory(call.config.home, call.config.files.folder).change(lambda notes: [*notes, note])
        except (UsageError, OSError) as error:
            raise ToolError(f"Not saved. {error}") from None
        return Result("Saved.")


class Scratchpad(InteractiveTool, frozen=True):
    """Your notes for this conversation, which outlast compaction. text replaces them; without it, read."""

    text: Annotated[str, Meta(max_length=16_000)] | None = None

    def subject(self) -> str:
        return headline(self.text or "")

    def effects(self, paths: Paths) -> Effects:
        return Effects(changes_session=True)

    async def run(self, call: ToolContext) -> Result:
        journal = call.journal
        if self.text is None:
            return Result(journal.history.scratchpad or "The scratchpad is empty.")
        journal.append(Jotted(self.text))
        return Result("Saved.")
