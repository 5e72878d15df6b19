from ...errors import InvalidCallError
from ...permissions.types import Effects
from ...workspace.paths import Paths
from ..base import Result, Tool, ToolContext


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
        from ..offering import load  # It needs the catalog, which needs this.

        return Result(await load(call.session, self.names, self.query))
