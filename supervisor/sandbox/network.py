"""A session's own network: a loopback that its commands share, with no way out but the broker."""

import os
import subprocess
from collections.abc import Mapping
from contextlib import ExitStack

import trio

from ..processes.environment import find_program
from ..processes.profile import Launch, UnavailableError
from ..processes.table import ProcessTable


class PrivateNetwork:
    """Descriptors keep its namespace alive, so no process has to."""

    def __init__(self, env: Mapping[str, str], processes: ProcessTable, owner: ExitStack) -> None:
        self._env, self._processes, self._owner = env, processes, owner
        self._opening = trio.Lock()
        self._entrance: Launch | None = None

    @property
    def entrance(self) -> Launch:
        assert self._entrance, "a profile without the machine's network comes after `open`"
        return self._entrance

    async def open(self) -> None:
        async with self._opening:
            if not self._entrance:
                bwrap, nsenter = (find_program(name, self._env) for name in ("bwrap", "nsenter"))
                if not (bwrap and nsenter):
                    raise UnavailableError("a network of its own needs nsenter, from util-linux")
                descriptors = await self._make(bwrap)
                options = [f"--{kind}=/proc/self/fd/{one}" for kind, one in descriptors.items()]
                self._entrance = Launch(
                    (nsenter, "--preserve-credentials", *options), (*descriptors.values(),)
                )

    async def _make(self, bwrap: str) -> dict[str, int]:
        argv = [bwrap, "--dev-bind", "/", "/", "--unshare-net", "/bin/sh", "-c", "echo $$; read _"]
        async with self._processes.open(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env={}) as maker:
            assert maker.stdin and maker.stdout
            with maker.stdin, maker.stdout:
                await trio.lowlevel.wait_readable(maker.stdout)
                if not (pid := maker.stdout.readline().strip()).isdigit():
                    raise UnavailableError("it cannot make a network namespace")
                descriptors: dict[str, int] = {}
                for kind in ("user", "net"):
                    path = f"/proc/{int(pid)}/ns/{kind}"
                    if os.readlink(path) != os.readlink(f"/proc/self/ns/{kind}"):
                        descriptors[kind] = os.open(path, os.O_RDONLY)
                        self._owner.callback(os.close, descriptors[kind])
                return descriptors
