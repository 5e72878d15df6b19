"""The end of a background job wakes an idle agent. Where it cannot, the turn waits for it."""

import trio

from ...protocol.events import Notice
from ...protocol.interaction import Info
from ...protocol.text import listed
from ..conversation.turn import Turn
from ..execution.jobs import Job
from .goal import goal_of
from .state import Agent

_MAX_HOLD_S = 30 * 60


async def watch_jobs(agent: Agent) -> None:
    jobs = agent.executor.background
    while True:
        while jobs.news:
            await agent.frontend.emit(Info(jobs.news.pop(0)))
        if turn_for_ended_jobs(agent):
            agent.conversation.inbox.wake()
        await (agent.frontend.publish_status() if agent.frontend.status.is_stale else jobs.changed.park())


def turn_for_ended_jobs(agent: Agent) -> str:
    """The title of the turn that they call for, if any."""
    jobs = agent.executor.background
    return next((f"after {job.name}" for job in jobs.unreported if job.will_wake), "")


async def wait_for_awaited_jobs(agent: Agent, turn: Turn) -> bool:
    """At the end of a turn, for those that will start no other. True if the model has something to see."""
    jobs, inbox = agent.executor.background, agent.conversation.inbox
    has_goal = goal_of(agent, turn) is not None  # Its verifier would judge work that is not finished.

    def holds_the_turn(job: Job) -> bool:
        return job.is_awaited and (has_goal or not job.wakes)

    def has_news() -> bool:
        return inbox.has_prompt or any(map(holds_the_turn, jobs.unreported))

    while not has_news() and (awaited := list(filter(holds_the_turn, jobs.awaited))):
        from ..execution.waiting import first_to_settle

        names = listed([job.name for job in awaited], 5)
        await agent.frontend.emit(Notice(f"Waiting for {names}."))
        has_limit = all(job.has_time_limit for job in awaited)
        with trio.move_on_after(_MAX_HOLD_S) as patience:
            async with inbox.until_prompt():
                await first_to_settle(awaited, or_listen=True)
        if patience.cancelled_caught and not has_limit:
            for job in awaited:
                job.is_awaited = job.has_time_limit
            inbox.add_note(
                f"Still running after 30 minutes: {names}. Use wait, or it may end with your turn."
            )
            return True
    return has_news()
