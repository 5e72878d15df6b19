"""A subagent as a background job of its parent. Helpers and teammates are started and stopped through it."""

from typing import Generic, TypeVar

import trio

from ...protocol.text import headline
from ..execution.jobs import SubagentJob
from .reports import for_the_model
from .run import SubagentRun

Run = TypeVar("Run", bound=SubagentRun)


class BackgroundSubagent(SubagentJob, Generic[Run]):
    run: Run

    @property
    def has_time_limit(self) -> bool:
        return True  # Its steps are limited.

    def start(self, limiter: trio.CapacityLimiter) -> None:
        parent = self.run.subagent.parent
        if not parent.parent:
            parent.executor.background.subagents[self.name] = self
        parent.executor.nursery.start_soon(self._live, limiter)

    def stop(self) -> None:
        self.run.subagent.scope.cancel()

    def result(self) -> str:
        subagent = self.run.subagent
        return for_the_model(self.run.report, subagent.parent.frontend.audience, subagent.spec.is_isolated)

    def report(self) -> str:
        if not self.ended.is_set():
            return f"[{self.name} is at work]"
        return f"[{self.name} has ended]\n{self.result()}"

    def last_words(self) -> str:
        return f"The subagent {self.name} has ended. Its report:\n{self.result()}"

    async def work(self, limiter: trio.CapacityLimiter) -> None:
        raise NotImplementedError

    async def _live(self, limiter: trio.CapacityLimiter) -> None:
        try:
            await self.work(limiter)
        finally:
            self.has_failed = self.run.report.status != "done"
            isolation = self.run.subagent.isolation
            if self.run.ending == "error" or (isolation and isolation.mishap):
                self.breakdown = f"{self.name} did not finish. {headline(self.run.report.summary, 200)}"
            self.wakes &= not self.run.subagent.scope.cancel_called  # Stop means stopped.
            self.run.subagent.parent.executor.background.end(self, is_news=self.owes_result)
