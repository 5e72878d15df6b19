"""The todo_write tool."""

from typing import Annotated

from msgspec import Meta

from ....protocol.events import Todo, Todos
from ...permissions.types import Effects
from ...workspace.paths import Paths
from ..base import Result, Tool, ToolContext


class TodoWrite(Tool, frozen=True):
    """Replace your todo list, which the user sees. Keep one item in_progress, and update as you go."""

    todos: Annotated[tuple[Todo, ...], Meta(max_length=100)]

    def subject(self) -> str:
        return f"{sum(todo.status == 'completed' for todo in self.todos)} of {len(self.todos)} done"

    def effects(self, paths: Paths) -> Effects:
        return Effects(changes_session=True)

    async def run(self, call: ToolContext) -> Result:
        await call.conversation.publish(Todos(self.todos))
        return Result(f"Saved: {self.subject()}.")
