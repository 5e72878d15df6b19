"""The worker runtime: takes jobs from the pipe, and leaves nothing running when the pipe closes.

Esc, a timeout and the supervisor's death all reach a worker as that one event, so they share one path.
"""

import _thread
import contextlib
import errno
import functools
import os
import select
import signal
import socket
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any, NoReturn, TypeVar

from ..protocol import wire
from ..protocol.brokers import MAX_DESCRIPTORS
from ..protocol.jobs import Failed, Report
from ..protocol.system import prctl
from ..protocol.system.alarm import TimeIsUp, alarm_after
from ..protocol.system.descendants import kill_descendants
from ..protocol.system.garbage import resume_gc

_STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)
# Taking a sandbox down costs more than killing, and would hold up other workers that are still to kill.
_GIVE_WAY_S = 0.01

T = TypeVar("T")

_before_stopping: list[Callable[[], None]] = []


class JobError(Exception):
    """A job cannot be done. The message goes to the model, so it says what to do next."""

    def __init__(self, message: str, *, is_disk_full: bool = False) -> None:
        super().__init__(message)
        self.is_disk_full = is_disk_full


class Pipe:
    """The worker's end of its connection to the supervisor."""

    def __init__(self, descriptor: int, job_type: Any) -> None:
        os.set_inheritable(descriptor, False)
        self._descriptor = descriptor
        self._socket = socket.socket(fileno=descriptor)
        self._received: list[int] = []
        self._decoder = wire.Decoder[Any](job_type)
        self.is_released = False  # Then the job goes on after the pipe has closed, and nothing is sent.

    def receive(self) -> Any:
        while (job := self._decoder.take()) is None:
            data, descriptors, _, _ = socket.recv_fds(self._socket, wire.READ_BYTES, MAX_DESCRIPTORS)
            self._received += descriptors
            if not data:
                raise EOFError
            self._decoder.feed(data)
        return job

    def take_descriptors(self) -> list[int]:
        """Those that came with the job. The caller must close them."""
        taken, self._received = self._received, []
        return taken

    def close(self) -> None:
        self._socket.close()

    def fileno(self) -> int:
        return self._descriptor

    def arrived(self) -> list[Any]:
        """Without waiting."""
        if select.select([self._descriptor], [], [], 0)[0]:
            self._decoder.feed(os.read(self._descriptor, wire.READ_BYTES))
        return list(iter(self._decoder.take, None))

    def send(self, report: Report) -> None:
        if not self.is_released:
            self._write(report)

    def release(self, last: Report) -> None:
        self.is_released = True  # First, since the answer lets the supervisor hang up.
        self._write(last)

    def _write(self, report: Report) -> None:
        unsent = memoryview(wire.encode(report))
        while unsent:
            unsent = unsent[os.write(self._descriptor, unsent) :]


def is_disk_full_error(error: OSError) -> bool:
    return error.errno in (errno.ENOSPC, errno.EDQUOT)


def serve(job_type: Any, handle: Callable[[Any, Pipe], Report]) -> NoReturn:
    """Run jobs until the pipe, whose descriptor is the first argument, closes."""
    descriptor = int(sys.argv[1])
    # A sandbox's launcher passes on the descriptors that it was given, and commands must not get them.
    os.closerange(3, descriptor)
    os.closerange(descriptor + 1, os.sysconf("SC_OPEN_MAX"))
    pipe = Pipe(descriptor, job_type)
    prctl.adopt_orphans()
    resume_gc()
    for number in _STOP_SIGNALS:
        signal.signal(number, _exit_worker)
    in_background(functools.partial(_stop_on_hangup, pipe, _thread.get_ident()))
    try:
        while True:
            job = pipe.receive()
            if _is_hung_up(pipe, 0):  # It was stopped while this worker was starting.
                break
            pipe.send(_attempt(handle, job, pipe))
    finally:
        _exit_worker()


@contextlib.contextmanager
def uninterrupted() -> Iterator[None]:
    """Put off a request to stop until the block ends."""
    previous = signal.pthread_sigmask(signal.SIG_BLOCK, _STOP_SIGNALS)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, previous)


def in_background(work: Callable[[], object]) -> None:
    """In a thread that leaves signals to the main one. A failing socket or file ends only that thread."""

    def run() -> None:
        with contextlib.suppress(OSError, EOFError):
            work()

    with uninterrupted():
        _thread.start_new_thread(run, ())


def on_own_thread(work: Callable[[], T]) -> T:
    """For work that changes its thread for good. A request to stop waits until it is done."""
    results, errors = list[T](), list[BaseException]()
    mask, running = signal.pthread_sigmask(signal.SIG_BLOCK, ()), _thread.allocate_lock()

    def run() -> None:
        try:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)  # A process that it starts inherits this.
            results.append(work())
        except BaseException as error:
            errors.append(error)
        finally:
            running.release()

    with uninterrupted():
        running.acquire()
        _thread.start_new_thread(run, ())
        running.acquire()
    if errors:
        raise errors[0]
    return results[0]


@contextlib.contextmanager
def before_stopping(action: Callable[[], None]) -> Iterator[None]:
    """If the worker is stopped during the block, this is done before its descendants are killed."""
    _before_stopping.append(action)
    try:
        yield
    finally:
        _before_stopping.remove(action)


@contextlib.contextmanager
def time_limit(seconds: float, message: str) -> Iterator[None]:
    try:
        with alarm_after(seconds):
            yield
    except TimeIsUp:
        raise JobError(message) from None


def _attempt(handle: Callable[[Any, Pipe], Report], job: Any, pipe: Pipe) -> Report:
    try:
        return handle(job, pipe)
    except JobError as error:
        return Failed(str(error), error.is_disk_full)
    except OSError as error:
        return Failed(f"{error.strerror or error}.", is_disk_full_error(error))
    except Exception as error:  # The process boundary: the model hears of a bug, and the session goes on.
        return Failed(f"Internal error in bosun's worker: {error!r}. Try another way.")


def _stop_on_hangup(pipe: Pipe, main_thread: int) -> None:
    """A worker that is deep in a job is not reading its pipe."""
    if _is_hung_up(pipe, None) and not pipe.is_released:
        signal.pthread_kill(main_thread, signal.SIGTERM)


def _is_hung_up(pipe: Pipe, timeout_ms: int | None) -> bool:
    poller = select.poll()
    poller.register(pipe, select.POLLHUP)
    return bool(poller.poll(timeout_ms))


def _exit_worker(*_: object) -> NoReturn:
    with uninterrupted():
        for action in _before_stopping:
            action()
        if os.getpid() == 1:  # The first process of a sandbox: one call reaches all the others in it.
            with contextlib.suppress(ProcessLookupError):
                os.kill(-1, signal.SIGKILL)
                time.sleep(_GIVE_WAY_S)
        kill_descendants()
        os._exit(0)  # The supervisor is waiting, and there is nothing to flush.
