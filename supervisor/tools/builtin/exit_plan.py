from typing import Annotated

from msgspec import Meta

from ....protocol.events import Option, Plan, Question, Todo, Todos
from ....protocol.interaction import Info
from ...agent.status import publish_status
from ...errors import ToolError
from ...hooks.runner import notify
from ...journal.entries import ModeChosen
from ...permissions.types import Effects
from ...workspace.paths import Paths
from ..base import Result, Tool, ToolContext

_CHOICES = (
    Option("y", "approve, and build"),
    Option("e", "edit a step"),
    Option("r", "revise", "say what to change"),
    Option("n", "not now", "stay in plan mode"),
)


class ExitPlan(Tool, frozen=True):
    """In plan mode only: give the user your plan to approve."""

    steps: Annotated[tuple[str, ...], Meta(min_length=1, max_length=100)]

    def subject(self) -> str:
        return ""

    def effects(self, paths: Paths) -> Effects:
        return Effects(changes_session=True)

    async def run(self, call: ToolContext) -> Result:
        session, steps = call.session, list(self.steps)
        if session.mode != "plan":
            raise ToolError(f"The mode is {session.mode}, not plan, so there is nothing to approve. Go on.")
        call.tally.has_planned = True
        await session.publish(Plan(self.steps))
        if session.approves_plans:
            return await _build(call, steps)
        if session.attendance != "nobody":
            await notify(session, "question", "Go ahead with this plan?")
        while session.attendance != "nobody":
            question = Question("confirm", "Go ahead with this plan?", _CHOICES, call_id=call.id)
            match (await session.asker.ask(question)).key:
                case "y":
                    return await _build(call, steps)
                case "e":
                    await _edit(call, steps)
                case "r":
                    if wish := (await session.asker.ask(Question("line", "What should change?", ()))).text:
                        call.quotes_user = True
                        await session.emit(Info(f"To be revised: {wish}"))
                        return Result(
                            f"{_numbered(steps)}\nRevise this plan, then call exit_plan again: {wish}"
                        )
                case _:
                    break
        return Result(f"The plan is not approved yet.\n{_numbered(steps)}", ends_turn=True)


async def _edit(call: ToolContext, steps: list[str]) -> None:
    ask = call.session.asker.ask
    options = {str(index): Option(str(index), step) for index, step in enumerate(steps)}
    if (key := (await ask(Question("pick", "Which step?", tuple(options.values())))).key) in options:
        index = int(key)
        title = f"Step {index + 1} (a lone - drops it)"
        text = (
            await ask(Question("line", title, (), default=steps[index], prefill=steps[index]))
        ).text.strip()
        if text and text != steps[index] and not (text == "-" and len(steps) == 1):
            steps[index : index + 1] = [] if text == "-" else [text]
            await call.session.publish(Plan(tuple(steps)))


async def _build(call: ToolContext, steps: list[str]) -> Result:
    session = call.session
    session.journal.append(ModeChosen("build"))
    session.workers.is_short = call.quotes_user = True
    await session.publish(Todos(tuple(Todo(step, "pending") for step in steps)))
    await publish_status(session)
    return Result(
        f"The user approved this plan, which is now your todo list. Carry it out.\n{_numbered(steps)}"
    )


def _numbered(steps: list[str]) -> str:
    return "\n".join(f"{number}. {step}" for number, step in enumerate(steps, 1))
