"""Its work is imported when it is used: every session loads this module."""

from typing import TYPE_CHECKING, Any

from ...protocol.events import Diff
from ..errors import ToolError
from ..gate.effects import Effects
from ..workspace import Paths
from .base import Call, Result, Tool

if TYPE_CHECKING:
    from ..extensions.configuring import Proposal


class Configure(Tool, frozen=True):
    """Change the user's bosun settings with a JSON merge patch, or write a command, rule or skill file."""

    content: str
    file: str = "settings.json"

    def subject(self) -> str:
        return self.file

    def effects(self, paths: Paths) -> Effects:
        return Effects(configures=True)

    async def prepared(self, call: Call) -> Tool:
        from ..extensions.configuring import propose

        if call.session.mode != "config":
            raise ToolError("Settings are changed only when the user runs /config. Suggest that.")
        return _Proposed(self.content, self.file, propose(call.session.home, self.file, self.content))


class _Proposed(Configure, frozen=True):
    """What is saved is exactly what was shown."""

    proposal: "Proposal | None" = None

    def own_name(self) -> str:
        return Configure.tool_name()

    def as_input(self) -> dict[str, Any]:
        return {"content": self.content, "file": self.file}

    async def preview(self, call: Call) -> tuple[Diff, ...]:
        assert self.proposal
        return (self.proposal.diff(call.id),)

    async def run(self, call: Call) -> Result:
        from ..extensions.reloading import reload_extensions

        assert self.proposal
        try:
            backup = self.proposal.carry_out()
        except OSError as error:
            raise ToolError(f"Nothing was saved: {error.strerror}.") from None
        caveat = await reload_extensions(call.session, None)
        return Result(f"Saved.{f' The earlier text is in {backup}.' * bool(backup)} {caveat}".strip())
