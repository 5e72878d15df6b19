"""A SIGALRM timeout for a library that has none. Only for blocking code on the main thread."""

import contextlib
import signal
from collections.abc import Iterator
from typing import NoReturn


class TimeIsUp(BaseException):
    """No `Exception`, which a parser might catch and go on from."""


@contextlib.contextmanager
def alarm_after(seconds: float) -> Iterator[None]:
    def give_up(*_: object) -> NoReturn:
        raise TimeIsUp

    previous = signal.signal(signal.SIGALRM, give_up)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
