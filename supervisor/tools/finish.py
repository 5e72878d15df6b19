from ...protocol import events
from ..gate.effects import Effects
from ..workspace import Paths
from .base import Call, Result, Tool


class Finish(Tool, frozen=True):
    """End the turn with a summary. Never offered: it is here for models that were trained to call it."""

    summary: str = "Done."

    def subject(self) -> str:
        return ""

    def effects(self, paths: Paths) -> Effects:
        return Effects(changes_session=True)

    async def run(self, call: Call) -> Result:
        await call.session.emit(events.Finish(self.summary))
        return Result(self.summary, ends_turn=True)
