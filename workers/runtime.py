"""What every worker does: take jobs from its pipe, and leave nothing running when it goes."""

import contextlib
import os
import signal
import sys
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

from ..protocol import wire
from ..protocol.jobs import Failed, Report
from ..protocol.system import prctl
from ..protocol.system.descendants import kill_descendants

_STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)


class JobError(Exception):
    """A job cannot be done. The message goes to the model, so it says what to do next."""


class Pipe:
    """The worker's end of its connection to the supervisor. Ends the worker once the other end closes."""

    def __init__(self, descriptor: int, job_type: Any) -> None:
        os.set_inheritable(descriptor, False)
        self._descriptor = descriptor
        self._decoder = wire.Decoder[Any](job_type)

    def fileno(self) -> int:
        return self._descriptor

    def receive(self) -> Any:
        while (job := self._decoder.take()) is None:
            try:
                data = os.read(self._descriptor, wire.READ_BYTES)
            except ConnectionError:
                sys.exit()
            if not data:
                sys.exit()
            self._decoder.feed(data)
        return job

    def send(self, report: Report) -> None:
        unsent = memoryview(wire.encode(report))
        try:
            while unsent:
                unsent = unsent[os.write(self._descriptor, unsent) :]
        except ConnectionError:
            sys.exit()


def serve(job_type: Any, handle: Callable[[Any, Pipe], Report]) -> NoReturn:
    """Run jobs until the pipe, whose descriptor is the first argument, closes."""
    pipe = Pipe(int(sys.argv[1]), job_type)
    prctl.adopt_orphans()
    for number in _STOP_SIGNALS:
        signal.signal(number, lambda *_: sys.exit())
    # A worker deep in a job is not watching its pipe.
    prctl.signal_when_parent_dies(signal.SIGTERM)
    try:
        while True:
            pipe.send(_attempt(handle, pipe.receive(), pipe))
    finally:
        with uninterrupted():
            kill_descendants()
            os._exit(0)  # The supervisor is waiting, and there is nothing to flush.


@contextlib.contextmanager
def uninterrupted() -> Iterator[None]:
    """Put off a request to stop until the block ends."""
    previous = signal.pthread_sigmask(signal.SIG_BLOCK, _STOP_SIGNALS)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, previous)


def _attempt(handle: Callable[[Any, Pipe], Report], job: Any, pipe: Pipe) -> Report:
    try:
        return handle(job, pipe)
    except JobError as error:
        return Failed(str(error))
    except Exception as error:  # The process boundary: the model hears of a bug, and the session goes on.
        return Failed(f"Internal error in bosun's worker: {error!r}. Try another way.")
