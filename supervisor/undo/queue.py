"""Work that is done in order, and goes on when whoever asked for it is cancelled."""

from collections.abc import Awaitable, Callable
from typing import Any, Generic, TypeVar

import trio

from ..errors import UserError

T = TypeVar("T")


class Promise(Generic[T]):
    def __init__(self) -> None:
        self.settled = trio.Event()
        self.outcome: T | Exception = UserError("The session has ended.")

    async def result(self) -> T:
        await self.settled.wait()
        if isinstance(self.outcome, Exception):
            raise self.outcome
        return self.outcome


class Queue:
    def __init__(self, nursery: trio.Nursery) -> None:
        self._nursery = nursery
        self._latest: Promise[Any] | None = None

    def add(self, work: Callable[[], Awaitable[T]]) -> Promise[T]:
        earlier, promise = self._latest, Promise[T]()
        self._latest = promise
        self._nursery.start_soon(_run, earlier, work, promise)
        return promise


async def _run(earlier: Promise[Any] | None, work: Callable[[], Awaitable[T]], promise: Promise[T]) -> None:
    try:
        if earlier:
            await earlier.settled.wait()
        promise.outcome = await work()
    except Exception as error:  # It belongs to whoever waits for the result.
        promise.outcome = error
    finally:
        promise.settled.set()
