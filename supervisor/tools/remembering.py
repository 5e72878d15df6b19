from ..errors import ToolError, UsageError
from ..gate.effects import Effects
from ..memory import Memory
from ..workspace import Paths
from .base import Call, Result, Tool


class SaveMemory(Tool, frozen=True):
    """Save one short, lasting fact or preference for all later sessions in this project."""

    note: str

    def effects(self, paths: Paths) -> Effects:
        return Effects(changes_session=True)

    async def run(self, call: Call) -> Result:
        session = call.session
        # Such runs are given text that nobody has vetted, and must leave nothing behind.
        if session.settings_in_force.permission == "readonly":
            raise ToolError("Nothing is saved while changes are refused. The user can type /memory add.")
        if not self.note.strip():
            raise ToolError("The note is empty.")
        try:
            note = session.redactor.text(self.note)
            Memory(session.home, session.configuration.folder).change(lambda notes: [*notes, note])
        except (UsageError, OSError) as error:
            raise ToolError(f"Not saved. {error}") from None
        return Result("Saved.")
