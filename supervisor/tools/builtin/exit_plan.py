"""The exit_plan tool, which puts a plan to the user."""

from typing import Annotated

from msgspec import Meta

from ....protocol.events import Option, Plan, Question, Todo, Todos
from ....protocol.interaction import Info
from ...errors import ToolError
from ...journal.entries import ModeChosen
from ...permissions.types import Effects
from ...workspace.paths import Paths
from ..base import InteractiveTool, Result, ToolContext

_CHOICES = (
    Option("y", "approve, and build"),
    Option("e", "edit a step"),
    Option("r", "revise", "say what to change"),
    Option("n", "not now", "stay in plan mode"),
)


class ExitPlan(InteractiveTool, frozen=True):
    """In plan mode only: give the user your plan to approve."""

    steps: Annotated[tuple[str, ...], Meta(min_length=1, max_length=100)]

    @classmethod
    def is_needed(cls, call: ToolContext) -> bool:
        return call.frontend.attendance == "present" or call.permissions.mode == "plan"

    def subject(self) -> str:
        return ""

    def effects(self, paths: Paths) -> Effects:
        return Effects(changes_session=True)

    async def run(self, call: ToolContext) -> Result:
        frontend = call.frontend
        steps = list(self.steps)
        if call.permissions.mode != "plan":
            raise ToolError(
                f"The mode is {call.permissions.mode}, not plan, so there is nothing to approve. Go on."
            )
        call.turn.has_planned = True
        await call.conversation.publish(Plan(self.steps))
        if frontend.approves_plans:
            return await _build(call, steps)
        if frontend.attendance != "nobody":
            await call.hooks.notify("question", "Go ahead with this plan?")
        while frontend.attendance != "nobody":
            question = Question("confirm", "Go ahead with this plan?", _CHOICES, call_id=call.id)
            match (await frontend.ask(question)).key:
                case "y":
                    return await _build(call, steps)
                case "e":
                    await _edit(call, steps)
                case "r":
                    if wish := (await frontend.ask(Question("line", "What should change?", ()))).text:
                        await frontend.emit(Info(f"To be revised: {wish}"))
                        return Result(
                            f"{_numbered(steps)}\nRevise this plan, then call exit_plan again: {wish}",
                            quotes_user=True,
                        )
                case _:
                    break
        return Result(f"The plan is not approved yet.\n{_numbered(steps)}", ends_turn=True)


async def _edit(call: ToolContext, steps: list[str]) -> None:
    ask = call.frontend.ask
    options = {str(index): Option(str(index), step) for index, step in enumerate(steps)}
    if (key := (await ask(Question("pick", "Which step?", tuple(options.values())))).key) in options:
        index = int(key)
        title = f"Step {index + 1} (a lone - drops it)"
        text = (
            await ask(Question("line", title, (), default=steps[index], prefill=steps[index]))
        ).text.strip()
        if text and text != steps[index] and not (text == "-" and len(steps) == 1):
            steps[index : index + 1] = [] if text == "-" else [text]
            await call.conversation.publish(Plan(tuple(steps)))


async def _build(call: ToolContext, steps: list[str]) -> Result:
    call.journal.append(ModeChosen("build"))
    await call.conversation.publish(Todos(tuple(Todo(step, "pending") for step in steps)))
    await call.frontend.publish_status()
    return Result(
        f"The user approved this plan, which is now your todo list. Carry it out.\n{_numbered(steps)}",
        quotes_user=True,
    )


def _numbered(steps: list[str]) -> str:
    return "\n".join(f"{number}. {step}" for number, step in enumerate(steps, 1))
