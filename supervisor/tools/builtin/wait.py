"""The wait tool."""

from collections.abc import Sequence

import trio

from ...execution.jobs import Job, SubagentJob
from ...execution.waiting import first_to_settle
from ...permissions.types import Effects
from ...workspace.paths import Paths
from ..base import Result, Tool, ToolContext
from .shell import Timeout

_DEFAULT_S = 600


class Wait(Tool, frozen=True):
    """Wait for background jobs or subagents to end, and get their results. Use it, never sleep.
    It returns when all that are named have ended or one has failed; without names, when the first ends.
    Unless timeout_secs is given, it also returns after 600 s, or when the jobs turn out to be servers."""

    names: tuple[str, ...] = ()
    timeout_secs: Timeout | None = None

    @classmethod
    def is_needed(cls, call: ToolContext) -> bool:
        return bool(call.executor.background.awaited)

    def subject(self) -> str:
        return ", ".join(self.names) or "any job"

    def effects(self, paths: Paths) -> Effects:
        return Effects(changes_session=True)  # The calls after it count on the job's being done.

    async def run(self, call: ToolContext) -> Result:
        background = call.executor.background
        named = [
            background.subagents.get(name) or background.find(name) for name in dict.fromkeys(self.names)
        ]
        running = [job for job in background.running if not job.is_watched]
        groups = [job for job in background.groups.values() if job in background.awaited]
        of_named = [group for group in groups if group.name in map(_group_of, named)]
        named = [job for job in named if not _group_of(job)] + of_named
        jobs = named or [*background.unreported] or [*running, *background.helpers, *groups]
        if not jobs:
            return Result("No background job is running.")
        with background.foreground(self.timeout_secs or _DEFAULT_S) as patience:
            async with call.conversation.inbox.until_prompt():
                await self._settle(jobs)
        ended = [job for job in jobs if job.ended.is_set()]
        for job in ended:
            background.mark_reported(job)
        reported = named or ended or jobs
        result = Result(
            "\n".join(job.report() for job in reported),
            failed=any(job.has_failed for job in ended),
            breakdown=next((job.breakdown for job in ended if job.breakdown), ""),
        )
        is_late = patience.cancelled_caught and patience.deadline <= trio.current_time()
        return result.with_remarks(["The time is up. Nothing was stopped."] * is_late)

    async def _settle(self, jobs: Sequence[Job]) -> None:
        while jobs:
            job = await first_to_settle(jobs, or_listen=not self.timeout_secs)
            if job.ended.is_set() and (job.has_failed or not self.names):
                return
            jobs = [one for one in jobs if one is not job]


def _group_of(job: Job) -> str:
    """A member of one does not end with its task, so there is only the group to wait for."""
    return job.group if isinstance(job, SubagentJob) and not job.ended.is_set() else ""
