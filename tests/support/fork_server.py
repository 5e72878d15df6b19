"""A process that has imported bosun, and forks for each start that `support.agent` asks of it.

Its arguments are the descriptor of its socket and a scratch file. It ends when the socket closes.
"""

import ast
import atexit
import collections
import contextlib
import fcntl
import gc
import importlib
import os
import pickle
import pkgutil
import re
import runpy
import signal
import socket
import sys
import termios

import msgspec

from bosun.supervisor.settings.schema import Settings
from bosun.supervisor.settings.validation import field_types
from bosun.supervisor.tools.base import Tool
from bosun.supervisor.tools.schema import schema_of

PACKAGES = ("bosun.protocol", "bosun.supervisor", "bosun.ui")
# Programs that run when imported, an optional front end, and large ones that wait for their first test.
LEFT_OUT = {"__main__", "docx_skill", "acp", "dash", "harbor", "tui"}
# What libraries import on first use.
LIBRARIES = ("anyio._backends._trio", "encodings.idna", "httpcore")

exit_code = 1


def import_all(name):
    for module in pkgutil.iter_modules(getattr(importlib.import_module(name), "__path__", [])):
        if module.name not in LEFT_OUT:
            import_all(f"{name}.{module.name}")


def load(front_end):
    if front_end and front_end not in sys.modules:
        importlib.import_module(front_end)
        gc.freeze()


def subclasses(base):
    return [one for child in base.__subclasses__() for one in (child, *subclasses(child))]


def study_types():
    """Each session would otherwise work out again what only depends on a class."""
    for record in subclasses(msgspec.Struct):
        with contextlib.suppress(TypeError, NameError):  # Not all of them are ever decoded.
            msgspec.msgpack.Decoder(record)
    field_types(Settings)
    for tool in subclasses(Tool):
        with contextlib.suppress(KeyError, NameError, ValueError):  # Nor is each offered to a model.
            schema_of(tool)


class Patterns:
    """The regular expressions that forks compile on first use. Later forks inherit the common ones."""

    def __init__(self, path):
        self._path, self._offset, self._uses = path, 0, collections.Counter()
        self._inherited = set()

    def learn(self):
        with open(self._path, "rb") as file:
            file.seek(self._offset)
            for line in filter(lambda line: line.endswith(b"\n"), file):
                self._offset += len(line)
                self._uses[line] += 1
                if self._uses[line] == 2:  # One test's own would only crowd the cache.
                    re.compile(*ast.literal_eval(line.decode()))
        self._inherited = set(re._cache)

    def report(self):
        with contextlib.suppress(OSError), open(self._path, "ab", buffering=0) as file:
            for _, pattern, flags in re._cache.keys() - self._inherited:
                file.write(f"{(pattern, int(flags))!a}\n".encode())


def serve(control):
    """It returns only in a fork, with the request and its descriptors."""
    reports = {}

    def reap(*_):
        """The next signal can run it again at any point."""
        with contextlib.suppress(ChildProcessError):
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                with reports.pop(ended[0]) as channel:
                    report(channel, os.waitstatus_to_exitcode(ended[1]))

    signal.signal(signal.SIGCHLD, reap)
    while True:
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGCHLD])
        _, descriptors, *_ = socket.recv_fds(control, 1, 16)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCHLD])  # Until the fork is in `reports`.
        if not descriptors:
            os._exit(0)
        channel = socket.socket(fileno=descriptors.pop(0))
        with channel.makefile("rb") as stream:
            request = pickle.load(stream)
        patterns.learn()
        load(request.pop("front_end"))
        cwd = request.pop("cwd")
        if not (pid := os.fork()):
            try:
                os.chdir(cwd)  # As with Popen, before the test goes on and can move the folder.
            finally:
                report(channel, os.getpid())
            for one in (control, channel, *reports.values()):
                one.close()
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGCHLD])
            return request, descriptors
        reports[pid] = channel
        for descriptor in descriptors:
            os.close(descriptor)


def report(channel, number):
    with contextlib.suppress(OSError):
        channel.sendall(number.to_bytes(4, signed=True))


def take_over(descriptors, numbers, env, argv, terminal):
    """What starting a process would have done."""
    os.setsid()
    out_of_the_way = [fcntl.fcntl(one, fcntl.F_DUPFD, max(numbers) + 1) for one in descriptors]
    for descriptor in descriptors:
        os.close(descriptor)
    for descriptor, number in zip(out_of_the_way, numbers, strict=True):
        os.dup2(descriptor, number)
        os.close(descriptor)
    if terminal:
        with open(terminal, "rb", buffering=0) as file:
            fcntl.ioctl(file, termios.TIOCSCTTY)
    sys.stdin = sys.__stdin__ = os.fdopen(0, errors="surrogateescape", closefd=False)
    sys.stdout = sys.__stdout__ = os.fdopen(1, "w", errors="surrogateescape", closefd=False)
    sys.stderr = sys.__stderr__ = os.fdopen(2, "w", 1, errors="backslashreplace", closefd=False)
    os.environ.clear()
    os.environ.update(env)
    sys.argv = argv


def leave():
    """The last step of an ordinary exit. Freeing each object after it would copy the server's memory."""
    sys.stdout.flush()
    sys.stderr.flush()
    patterns.report()
    os._exit(exit_code)


patterns = Patterns(sys.argv[2])
atexit.register(leave)
gc.disable()
for name in PACKAGES:
    import_all(name)
for name in LIBRARIES:
    importlib.import_module(name)
study_types()
gc.freeze()
gc.enable()

request, descriptors = serve(socket.socket(fileno=int(sys.argv[1])))
module = request.pop("module")
take_over(descriptors, **request)
try:
    if module:
        runpy.run_module(module, run_name="__main__")
    else:
        runpy.run_path(sys.argv[0], run_name="__main__")
    exit_code = 0
except SystemExit as stop:
    if isinstance(stop.code, str):
        raise
    exit_code = stop.code or 0
