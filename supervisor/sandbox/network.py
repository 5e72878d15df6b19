"""A session's or a worktree's own network: a loopback for its commands, with no way out but the broker."""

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
        self._nsenter = ""
        self.namespaces: dict[str, int] = {}  # By nsenter's names for them. Root needs no user namespace.

    def entrance(self, *, with_network: bool = True, mounts: int | None = None) -> Launch:
        """After `open`. `mounts` is a mount namespace that was made in this user namespace."""
        entered = {kind: one for kind, one in self.namespaces.items() if with_network or kind != "net"}
        entered |= {} if mounts is None else {"mount": mounts}
        options = [f"--{kind}=/proc/self/fd/{one}" for kind, one in entered.items()]
        return Launch((self._nsenter, "--preserve-credentials", *options), (*entered.values(),))

    async def open(self) -> None:
        async with self._opening:
            if not self.namespaces:
                bwrap, nsenter = (find_program(name, self._env) for name in ("bwrap", "nsenter"))
                if not (bwrap and nsenter):
                    raise UnavailableError("a network of its own needs nsenter, from util-linux")
                try:
                    made = await self._make(bwrap)
                except (UnavailableError, OSError):  # It may only have been killed.
                    made = await self._make(bwrap)
                self._nsenter, self.namespaces = nsenter, made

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
