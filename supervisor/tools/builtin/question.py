from typing import Annotated

from msgspec import Meta

from ....protocol import events
from ...hooks.runner import notify
from ...permissions.types import Effects
from ...workspace.paths import Paths
from ..base import Result, Tool, ToolContext


class Question(Tool, frozen=True):
    """Ask the user something that only they can decide.

    They may pick one of the options, or type an answer.
    """

    question: str
    options: Annotated[tuple[str, ...], Meta(max_length=20)] = ()

    def effects(self, paths: Paths) -> Effects:
        return Effects(changes_session=True)

    async def run(self, call: ToolContext) -> Result:
        if not call.session.can_ask:
            return Result(
                "Nobody can answer in this run. Make a reasonable choice, and mention it.", failed=True
            )
        options = tuple(events.Option(option, option) for option in self.options)
        await notify(call.session, "question", self.question)
        agent = call.session.helper.name if call.session.helper else ""
        title = (f"[{agent}] asks: " if agent else "") + self.question
        answer = await call.session.asker.ask(
            events.Question("ask", title, options, call_id=call.id, agent=agent)
        )
        call.quotes_user = bool(answer.key or answer.text)
        return Result(answer.key or answer.text or "The user gave no answer.")
