"""Waiting for background jobs. One that listens on a port is a server, and there is no end to wait for."""

from collections.abc import Sequence

import trio

from ..errors import plain_nursery
from .jobs import Job

_POLL_S = 0.5
_STEADY_S = 3  # A test's own server is gone by then.


async def first_to_settle(jobs: Sequence[Job], *, or_listen: bool) -> Job:
    """The first that ends or, if that counts, turns out to be a server."""
    settled: list[Job] = []

    async def watch(job: Job) -> None:
        await (_end_or_listen(job) if or_listen else job.ended.wait())
        settled.append(job)
        nursery.cancel_scope.cancel()

    async with plain_nursery() as nursery:
        for job in jobs:
            nursery.start_soon(watch, job)
    return settled[0]


async def _end_or_listen(job: Job) -> None:
    since: dict[int, float] = {}
    while not job.ended.is_set():
        now = trio.current_time()
        since = {port: since.get(port, now) for port in job.listens_on()}
        job.ports = sorted(port for port, began in since.items() if now - began >= _STEADY_S)
        if job.ports:
            return
        with trio.move_on_after(_POLL_S):
            await job.ended.wait()
