"""Running bosun in a fork of a process that has imported it, which saves most of what a start costs.

The supervisor cannot share pytest's process: it adopts orphans, kills unknown children and takes the signals.
"""

import contextlib
import os
import pickle
import re
import select
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from .project import BOSUN, LANG, SUPERVISOR

_OPTIONS = {"cwd", "env", "stdin", "stdout", "stderr", "pass_fds", "terminal"}


class Agent:
    """The command and the supervisor, from their entry points on. Workers and sandboxes start as usual."""

    def __init__(self):
        self._socket, theirs = socket.socketpair()
        self._scratch = tempfile.NamedTemporaryFile()  # noqa: SIM115
        program = Path(__file__).with_name("fork_server.py")
        with theirs:
            self.server = subprocess.Popen(
                [sys.executable, "-P", program, str(theirs.fileno()), self._scratch.name],
                env={"LANG": LANG, "PATH": os.environ["PATH"]},
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                start_new_session=True,
            )

    def can_start(self, argv, options):
        """Not with anything that an interpreter reads as it starts."""
        env = options["env"]
        return (
            (argv[0] == BOSUN or argv[: len(SUPERVISOR)] == SUPERVISOR)
            and options.keys() <= _OPTIONS
            and env.get("LANG") == LANG
            and not any(re.match("PYTHON.|LC_|TZ|TEXTUAL_", name) for name in env)
        )

    def start(self, argv, cwd, env, stdin, stdout, stderr, pass_fds=(), terminal=None):
        module = None if argv[0] == BOSUN else SUPERVISOR[-1]
        request = {
            "module": module,
            "argv": argv[len(SUPERVISOR) - 1 :] if module else argv,
            "cwd": os.fspath(cwd),
            "env": env,
            "numbers": [0, 1, 2, *pass_fds],
            "terminal": terminal,
            "front_end": _front_end(argv, terminal),
        }
        channel, theirs = socket.socketpair()
        with theirs, contextlib.ExitStack() as sent:
            ends = [_ends(stdin, "wb", sent), _ends(stdout, "rb", sent), _ends(stderr, "rb", sent)]
            socket.send_fds(self._socket, [b"."], [theirs.fileno(), *(far for far, _ in ends), *pass_fds])
        channel.sendall(pickle.dumps(request))
        return Fork(argv, channel, *(near for _, near in ends))

    def close(self):
        self._socket.close()
        self.server.wait()
        self._scratch.close()


def _front_end(argv, terminal):
    """A large module that the command is likely to need."""
    if "acp" in argv:
        return "bosun.ui.acp.server"
    return "bosun.ui.tui.app" if terminal else None


def _ends(stream, mode, sent):
    """The fork's descriptor for one of Popen's stream arguments, and our end if it is a pipe."""
    if stream == subprocess.PIPE:
        near, far = os.pipe()[:: 1 if mode == "rb" else -1]
        sent.callback(os.close, far)
        return far, os.fdopen(near, mode)
    if stream == subprocess.DEVNULL:
        stream = sent.enter_context(open(os.devnull, "r+b"))  # noqa: SIM115
    return stream if isinstance(stream, int) else stream.fileno(), None


class Fork:
    """As much of Popen as tests use. The server is its parent, and reports its pid and then its exit code."""

    def __init__(self, args, channel, stdin, stdout, stderr):
        self.args, self._channel = args, channel
        self.stdin, self.stdout, self.stderr = stdin, stdout, stderr
        self.pid, self.returncode = self._receive(), None

    def _receive(self):
        data = self._channel.recv(4, socket.MSG_WAITALL)
        assert data, "the fork server has ended"
        return int.from_bytes(data, signed=True)

    def poll(self, timeout=0):
        if self.returncode is None and select.select([self._channel], [], [], timeout)[0]:
            self.returncode = self._receive()
        return self.returncode

    def wait(self, timeout=None):
        if self.poll(timeout) is None:
            raise subprocess.TimeoutExpired(self.args, timeout)
        return self.returncode

    def send_signal(self, number):
        if self.poll() is None:
            with contextlib.suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def kill(self):
        self.send_signal(signal.SIGKILL)

    def communicate(self, piped=None, timeout=90):
        give_up, unsent = time.monotonic() + timeout, memoryview(piped or b"")
        output = {pipe: bytearray() for pipe in (self.stdout, self.stderr) if pipe}
        while reading := [pipe for pipe in output if not pipe.closed]:
            if self.stdin and not unsent:
                self.stdin.close()
            writing = [self.stdin] if unsent else []
            readable, writable, _ = select.select(reading, writing, [], max(give_up - time.monotonic(), 0))
            if not (readable or writable):
                raise subprocess.TimeoutExpired(self.args, timeout)
            if writable:
                try:
                    unsent = unsent[os.write(self.stdin.fileno(), unsent[: select.PIPE_BUF]) :]
                except BrokenPipeError:
                    unsent = b""
            for pipe in readable:
                output[pipe] += (data := os.read(pipe.fileno(), 2**16))
                if not data:
                    pipe.close()
        self.wait(max(give_up - time.monotonic(), 0))
        return bytes(output.get(self.stdout, b"")), bytes(output.get(self.stderr, b""))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for pipe in filter(None, (self.stdin, self.stdout, self.stderr)):
            pipe.close()
        self.wait()
        self._channel.close()
