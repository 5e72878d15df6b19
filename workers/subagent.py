"""The subagent worker. It runs the agent loop with its pipe as the host, so it needs no API key."""

from collections.abc import Sequence

from ..protocol.conversation import Assistant, Note, ToolCall
from ..protocol.subagent import HostAnswered, HostAsked, RunTurn, Stop, TurnStopped
from ..supervisor.agent.loop import run_turn
from .runtime import Pipe, serve


class PipeHost:
    def __init__(self, pipe: Pipe) -> None:
        self._pipe = pipe

    async def limit_reached(self) -> Stop | None:
        return self._ask(HostAsked("limit_reached")).stop

    async def admit(self, nudge: Note | None) -> None:
        self._ask(HostAsked("admit", nudge))

    async def ask_model(self) -> Assistant | None:
        return self._ask(HostAsked("ask_model")).reply

    async def run_calls(self, calls: Sequence[ToolCall]) -> bool:
        return self._ask(HostAsked("run_calls")).is_so

    async def has_more_work(self) -> bool:
        return self._ask(HostAsked("has_more_work")).is_so

    def _ask(self, question: HostAsked) -> HostAnswered:
        self._pipe.send(question)
        return self._pipe.receive()


def take_turn(job: RunTurn, pipe: Pipe) -> TurnStopped:
    """This host blocks and never suspends, so the loop runs to its end without an event loop."""
    try:
        run_turn(PipeHost(pipe), job.max_steps).send(None)
    except StopIteration as returned:
        return TurnStopped(returned.value)
    raise AssertionError("the loop has awaited something other than its host")


if __name__ == "__main__":
    serve(RunTurn | HostAnswered, take_turn)
