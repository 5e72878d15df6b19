"""The load_tools tool, which adds on-demand and MCP tools to the model's list."""

from ...errors import InvalidCallError
from ...permissions.types import Effects
from ...workspace.paths import Paths
from ..base import Result, Tool, ToolContext
from ..offer import load


class LoadTools(Tool, frozen=True):
    """Add more tools to your list:"""

    names: tuple[str, ...] = ()
    query: str = ""

    def subject(self) -> str:
        return ", ".join(self.names) or self.query

    def effects(self, paths: Paths) -> Effects:
        if not (self.names or self.query.strip()):
            raise InvalidCallError("Give the names of tools, or a query to search them with.")
        return Effects(changes_session=True)

    async def run(self, call: ToolContext) -> Result:
        return Result(await load(call, self.names, self.query))
