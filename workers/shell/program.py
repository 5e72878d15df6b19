"""Running a program. It has ended when it exits, not when its output closes: `server &` keeps that open."""

import contextlib
import fcntl
import functools
import math
import os
import select
import signal
import subprocess
import sys
import termios
import time
from collections.abc import Callable, Iterator

from ...protocol import wire
from ...protocol.jobs import Drained, Exited, Input, Output, Release, RunProgram
from ...protocol.system.anonymous_file import anonymous_file
from ...protocol.system.descendants import children, with_descendants
from ..runtime import JobError, Pipe, before_stopping, on_own_thread
from .brokering import BrokerClient
from .flood import read_burst
from .git_locks import GitLocks
from .limits import LimitWatch
from .pipelines import PipelineWatch
from .terminal import Terminal, open_terminal

# The tail of a process substitution outlives its shell by a moment, and is no background job.
_STRAGGLER_S = 0.05
_UNWATCHED_S = 0.01  # A program that is as quick as this does not pay for a thread.
_DYING_S = 10
_MAX_NAMED_LEFTOVERS = 5


def run_program(job: RunProgram | Input | Release, pipe: Pipe) -> Exited | Drained:
    if not isinstance(job, RunProgram):
        raise JobError("The program has ended.")
    # The sink stays open here too, so the output never reaches an end that `select` would spin on.
    with (
        _child_exits() as exits,
        _pipe() as (stdout, sink),
        _pipe() as (stderr, error_sink),
        open_terminal() if job.has_terminal else contextlib.nullcontext() as terminal,
        _holding(job.stdin) as stdin,
        contextlib.closing(PipelineWatch()) if job.watches_pipelines else contextlib.nullcontext() as watch,
        contextlib.closing(LimitWatch(job.limits)) as limits,
        contextlib.ExitStack() as stack,
    ):
        given, brokers, locks = pipe.take_descriptors(), None, GitLocks()
        stack.callback(locks.remove_leftovers)
        stack.enter_context(before_stopping(locks.stop_git))
        if job.brokering:
            brokers = BrokerClient(job.brokering, given.pop(0), locks)
            stack.callback(brokers.close)
        own = {0: stdin, 1: sink, 2: error_sink if job.splits_output else sink}
        with _placed(dict(zip(job.descriptors, given, strict=True))) as placed:
            root = _spawn(job, own | placed, terminal, watch, brokers)
        tree = _Tree(root.pid, stdout, stderr, exits, pipe, terminal, job.may_skip_after)
        tree.relay_until(lambda: tree.is_gone, seconds=_UNWATCHED_S)
        if not tree.is_gone:
            limits.start()
        tree.relay_until(lambda: tree.code is not None)
        tree.relay_until(lambda: tree.is_gone, seconds=_STRAGGLER_S)
        assert tree.code is not None
        root.returncode = tree.code  # It has been reaped, and its pid may be another's by now.
        pipelines = watch.ends() if watch else ()
        if over_limit := limits.check(is_gone=tree.is_gone):
            tree.relay_until(lambda: tree.is_gone, seconds=_DYING_S)
        if tree.is_gone:
            return Exited(tree.code, pipelines=pipelines, over_limit=over_limit)
        pipe.send(Exited(tree.code, _leftovers(), pipelines, over_limit))
        tree.relay_until(lambda: tree.is_gone)
        return Drained(limits.over_limit)


class _Tree:
    def __init__(
        self,
        root: int,
        stdout: int,
        stderr: int,
        exits: int,
        pipe: Pipe,
        terminal: Terminal | None,
        may_skip_after: int | None,
    ) -> None:
        self._terminal = terminal
        self._whole_bytes_left = math.inf if may_skip_after is None else may_skip_after
        self._root, self._stdout, self._stderr, self._exits, self._pipe = root, stdout, stderr, exits, pipe
        self.code: int | None = None
        self.is_gone = False

    def relay_until(self, done: Callable[[], bool], seconds: float | None = None) -> None:
        deadline = None if seconds is None else time.monotonic() + seconds
        while not done():
            wait_s = None if deadline is None else deadline - time.monotonic()
            if wait_s is not None and wait_s <= 0:
                break
            if self._exits in self._wait(wait_s):
                os.read(self._exits, 4096)
                self._reap()
            self._relay_waiting(self._stdout)
            self._relay_waiting(self._stderr)
            if self._terminal and (data := self._terminal.read()):
                self._pipe.send(Output(data))

    def _wait(self, seconds: float | None) -> list[int]:
        pipe, terminal = self._pipe, self._terminal
        for word in () if pipe.is_released else pipe.arrived():
            if isinstance(word, Release):
                pipe.release(Drained())
            elif terminal:
                terminal.untyped += word.data
        watched = [self._stdout, self._stderr, self._exits, *([] if pipe.is_released else [pipe.fileno()])]
        if terminal is None:
            return select.select(watched, [], [], seconds)[0]
        watched.append(terminal.descriptor)
        ready, has_room, _ = select.select(
            watched, [terminal.descriptor] if terminal.untyped else [], [], seconds
        )
        if has_room:
            terminal.type_on()
        return ready

    def _reap(self) -> None:
        try:
            while (child := os.waitpid(-1, os.WNOHANG))[0]:
                if child[0] == self._root:
                    self.code = os.waitstatus_to_exitcode(child[1])
        except ChildProcessError:
            self.is_gone = True

    def _relay_waiting(self, output: int) -> None:
        # Only what is there now: a background writer could keep the pipe full for ever.
        waiting = int.from_bytes(fcntl.ioctl(output, termios.FIONREAD, bytes(4)), sys.byteorder)
        while waiting > 0:
            if self._whole_bytes_left <= 0 and output == self._stdout:
                report = read_burst(output)
            else:
                report = Output(os.read(output, min(waiting, wire.READ_BYTES)), output == self._stderr)
            waiting -= len(report.data) + report.skipped
            self._whole_bytes_left -= len(report.data)
            self._pipe.send(report)


def _spawn(
    job: RunProgram,
    descriptors: dict[int, int],
    terminal: Terminal | None,
    watch: PipelineWatch | None,
    brokers: BrokerClient | None,
) -> subprocess.Popen[bytes]:
    def prepare() -> None:
        if terminal:
            terminal.take_control()
        if brokers:
            brokers.intercept()

    def start_prepared() -> subprocess.Popen[bytes]:
        prepare()
        return start()

    stdin, stdout, stderr = (terminal.program_end if terminal else descriptors[number] for number in range(3))
    env = job.env | (brokers.variables if brokers else {})
    start = functools.partial(
        subprocess.Popen,
        job.argv,
        stdin=stdin,
        stdout=stdout,
        stderr=stderr,
        cwd=job.cwd,
        env=watch.environment(env) if watch else env,
        pass_fds=[*descriptors.keys() - range(3), *([watch.descriptor] if watch else [])],
        umask=job.umask,
        start_new_session=True,  # It cannot reach the user's terminal, and `kill 0` does not reach us.
    )
    try:
        # Only a fork can take a terminal, or wait for us to allow its `execve`. A thread is far quicker.
        if terminal or (job.brokering and job.brokering.git):
            return start(preexec_fn=prepare)
        return on_own_thread(start_prepared) if brokers and brokers.intercepts else start()
    except OSError as error:
        raise JobError(
            f"Cannot start the command: {os.fsdecode(error.filename or job.argv[0])}: {error.strerror}."
        ) from None


@contextlib.contextmanager
def _placed(given: dict[int, int]) -> Iterator[dict[int, int]]:
    """Beyond the standard three, a descriptor is moved to its number, or left out if that is taken."""
    with contextlib.ExitStack() as stack:
        placed: dict[int, int] = {}
        for number, descriptor in given.items():
            stack.callback(os.close, descriptor)
            stack.callback(os.close, copy := fcntl.fcntl(descriptor, fcntl.F_DUPFD_CLOEXEC, number))
            if number < 3 or copy == number:
                placed[number] = copy
        yield placed


@contextlib.contextmanager
def _holding(data: bytes) -> Iterator[int]:
    """A file without a name. Unlike a pipe, it takes any amount whether or not the program reads it."""
    if not data:
        yield subprocess.DEVNULL
        return
    with anonymous_file() as file:
        file.write(data)
        file.seek(0)
        yield file.fileno()


@contextlib.contextmanager
def _pipe() -> Iterator[tuple[int, int]]:
    reader, writer = os.pipe()
    try:
        yield reader, writer
    finally:
        os.close(reader)
        os.close(writer)


@contextlib.contextmanager
def _child_exits() -> Iterator[int]:
    """A descriptor that becomes readable whenever a child ends."""
    with _pipe() as (reader, writer):
        os.set_blocking(writer, False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        signal.set_wakeup_fd(writer, warn_on_full_buffer=False)
        try:
            yield reader
        finally:
            signal.set_wakeup_fd(-1)


def _leftovers() -> tuple[str, ...]:
    names: list[str] = []
    for pid in with_descendants(children(os.getpid()))[:_MAX_NAMED_LEFTOVERS]:
        with contextlib.suppress(OSError), open(f"/proc/{pid}/cmdline", "rb") as file:
            names.append(file.read(120).replace(b"\0", b" ").decode(errors="replace").strip())
    return tuple(filter(None, names)) or ("a process",)
