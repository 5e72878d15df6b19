"""The finish tool, which ends a turn."""

from ....protocol import events
from ...permissions.types import Effects
from ...workspace.paths import Paths
from ..base import Result, Tool, ToolContext


class Finish(Tool, frozen=True):
    """End the turn with a summary. Never offered: it is here for models that were trained to call it."""

    summary: str = "Done."

    @classmethod
    def is_allowed(cls, call: ToolContext) -> bool:
        return True

    def subject(self) -> str:
        return ""

    def effects(self, paths: Paths) -> Effects:
        return Effects(changes_session=True)

    async def run(self, call: ToolContext) -> Result:
        await call.frontend.emit(events.Finish(self.summary))
        return Result(self.summary, ends_turn=True)
