"""Serving the agent loop that runs in a subagent worker."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import assert_never

import trio

from ...protocol.conversation import ToolCall
from ...protocol.subagent import HostAnswered, HostAsked, RunTurn, Stop, TurnStopped
from ..agent.loop import Host
from ..agent.state import Agent
from ..errors import plain_nursery
from ..processes.profile import Access
from ..processes.worker import Worker, WorkerError
from ..settings.schema import Settings

_ANSWER_S = 60  # It has nothing to do but start, so this is long even with dozens starting at once.


@asynccontextmanager
async def loop_worker(agent: Agent) -> AsyncIterator[Worker]:
    """Raises `WorkerError` as soon as the worker is lost, whatever is being done for it."""
    profile = await agent.executor.profile(Access(is_sealed=True))
    worker = agent.executor.workers.start("subagent", profile)
    worker.label.purpose, worker.label.is_loop = "agent loop", True
    try:
        async with plain_nursery() as nursery:
            nursery.start_soon(worker.watch)
            yield worker
            nursery.cancel_scope.cancel()
    finally:
        agent.executor.nursery.start_soon(worker.end)


async def take_turn(worker: Worker, settings: Settings, host: Host) -> Stop:
    await worker.send(RunTurn(settings.max_steps))
    server = _HostServer(host)
    while isinstance(report := await _next_report(worker), HostAsked):
        await worker.send(await server.answer(report))
    return report.stop


async def _next_report(worker: Worker) -> HostAsked | TurnStopped:
    with trio.move_on_after(_ANSWER_S):
        return await worker.receive(HostAsked, TurnStopped)
    raise WorkerError("subagent", f"gave no answer in {_ANSWER_S} s")


class _HostServer:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._unanswered: list[ToolCall] = []

    async def answer(self, question: HostAsked) -> HostAnswered:
        host = self._host
        match question.method:
            case "limit_reached":
                return HostAnswered(stop=await host.limit_reached())
            case "admit":
                await host.admit(question.nudge)
                return HostAnswered()
            case "ask_model":
                reply = await host.ask_model()
                self._unanswered = reply.calls if reply else []
                return HostAnswered(reply=reply)
            case "run_calls":
                calls, self._unanswered = self._unanswered, []
                if not calls:
                    raise WorkerError("subagent", "answered out of turn")
                return HostAnswered(is_so=await host.run_calls(calls))
            case "has_more_work":
                return HostAnswered(is_so=await host.has_more_work())
            case _:
                assert_never(question.method)
