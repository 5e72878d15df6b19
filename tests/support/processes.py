"""Watching the processes that a test has caused, and only those."""

import contextlib
import functools
import os
import shutil
import subprocess

import psutil

from bosun.protocol.system.python import python_module

from .waiting import until

_SCAN_EVERY_S = 0.04  # Each look reads about every process of the machine.


@functools.cache
def works_here(*argv):
    return bool(shutil.which(argv[0])) and subprocess.run(argv, capture_output=True).returncode == 0


def is_running(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def below(pid, containing=""):
    found = []
    for process in psutil.Process(pid).children(recursive=True):
        with contextlib.suppress(psutil.Error):
            if containing in " ".join(process.cmdline()):
                found.append(process)
    return found


def module_of(process):
    """The one of bosun's that it runs, if any."""
    return "".join(process.cmdline()[len(python_module("")) - 1 :][:1])


def workers(pid, kind):
    """Not a sandbox's launcher, which has the same words further along its command line."""
    found = []
    for process in below(pid, f"bosun.workers.{kind}"):
        with contextlib.suppress(psutil.Error):
            found += [process] * (module_of(process) == f"bosun.workers.{kind}")
    return found


def worker(pid, kind):
    """The one that is running a command, if it is a shell worker."""

    def find():
        return [process for process in workers(pid, kind) if kind != "shell" or process.children()]

    return until(find, f"a {kind} worker", every=_SCAN_EVERY_S)[0]


class Escapists:
    """A command whose processes try each known way of outliving it."""

    COUNT = 6

    def __init__(self):
        self._argv = ["sleep", f"100.{int.from_bytes(os.urandom(4))}"]
        nap = " ".join(self._argv)
        self.in_background = (
            f"setsid {nap} & nohup {nap} >/dev/null & (({nap} &) &); "
            f"(trap '' TERM INT HUP; exec {nap}) & setsid -f sh -c 'exec {nap}';"
        )
        self.command = f"{self.in_background} {nap}; echo woke"
        self._found = []

    def wait_until_started(self, ancestor, count=COUNT):
        def all_there():
            self._found = []
            for process in below(ancestor, self._argv[1]):
                with contextlib.suppress(psutil.Error):
                    self._found += [process] * (process.cmdline() == self._argv)
            return len(self._found) == count

        until(all_there, "the command's processes", every=_SCAN_EVERY_S)

    @property
    def survivors(self):
        assert self._found, "they were never seen"
        return list(filter(is_running, self._found))

    def wait_until_gone(self):
        until(lambda: not self.survivors, "the command's processes to end", seconds=10)

    def close(self):
        for process in self._found:
            with contextlib.suppress(psutil.Error):
                process.kill()
