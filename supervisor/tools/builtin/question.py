"""The question tool, with which the model asks the user."""

from typing import Annotated

from msgspec import Meta

from ....protocol import events
from ...permissions.types import Effects
from ...workspace.paths import Paths
from ..base import InteractiveTool, Result, ToolContext


class Question(InteractiveTool, frozen=True):
    """Ask the user something that only they can decide.

    They may pick one of the options, or type an answer.
    """

    question: str
    options: Annotated[tuple[str, ...], Meta(max_length=20)] = ()

    @classmethod
    def is_needed(cls, call: ToolContext) -> bool:
        return call.frontend.can_ask

    def effects(self, paths: Paths) -> Effects:
        return Effects(changes_session=True)

    async def run(self, call: ToolContext) -> Result:
        if not call.frontend.can_ask:
            return Result(
                "Nobody can answer in this run. Make a reasonable choice, and mention it.", failed=True
            )
        options = tuple(events.Option(option, option) for option in self.options)
        await call.hooks.notify("question", self.question)
        agent = call.frontend.agent_name
        title = (f"[{agent}] asks: " if agent else "") + self.question
        answer = await call.frontend.ask(events.Question("ask", title, options, call_id=call.id, agent=agent))
        words = answer.key or answer.text
        return Result(words or "The user gave no answer.", quotes_user=bool(words))
