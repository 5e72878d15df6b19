"""The network broker: it judges each host that a command connects to, and a worker carries the connection."""

import contextlib
import functools
import ipaddress
import socket
from collections.abc import Collection

import trio

from ....protocol.brokers import Accepted, Carry, Connect, Flush
from ....protocol.channel import FrameChannel
from ....protocol.web import MayReach, Reach
from ....protocol.wire import FrameError
from ...errors import ToolError
from ...permissions.hosts import denied_names, is_private, judge_connection
from ...permissions.registries import registries
from ...permissions.types import Policy, Verdict
from ...processes.profile import Access
from ...processes.worker import Worker, WorkerError
from ...settings.hosts import is_this_machine, plain_host, with_port
from .link import Descriptors
from .prompts import Prompts

_LOOKUP_S, _ANSWER_S = 2, 30


class HostGate:
    """One command's verdicts. An answer holds for all its connections to that host."""

    def __init__(self, prompts: Prompts) -> None:
        self._prompts, self._ports = prompts, prompts.call.executor.ports
        self._began_sandboxed = prompts.call.permissions.settings_in_force.permission == "sandboxed"
        self._verdicts: dict[tuple[str, int, bool], bool] = {}
        self._locks: dict[tuple[str, int], trio.Lock] = {}

    async def allows(self, question: MayReach, *, is_direct: bool, unasked: Collection[str] | None) -> bool:
        """`unasked` are hosts that need no question besides the registries. None is every host."""
        name, port, alias = plain_host(question.name), question.port, plain_host(question.alias)
        if name == alias or (alias and is_this_machine(alias) and is_this_machine(name)):
            return True  # It has just been judged.
        is_in_worktree = bool(self._prompts.call.workspace.mirrors)
        if is_this_machine(name) and is_in_worktree and self._ports.is_forwarded_for_the_project(port):
            return False  # Another tree's server, which must not answer while this one's is starting.
        if is_this_machine(name) and not alias and not self._ports.is_the_machines(port):
            # Under Landlock it may be a command's own server. Otherwise it is a forwarded port, or closed.
            return is_direct
        is_known = unasked is None or with_port(alias or name, port) in {*self._registries, *unasked}
        may_ask = not is_known and (not alias or is_private(name))
        async with self._locks.setdefault((name, port), trio.Lock()):
            if (key := (name, port, may_ask)) not in self._verdicts:
                self._verdicts[key] = await self._judge(name, port, alias, may_ask)
        return self._verdicts[key]

    async def is_not_denied(self, name: str, port: int) -> bool:
        return await self._judge(plain_host(name), port, "", may_ask=False)

    async def _judge(self, name: str, port: int, alias: str, may_ask: bool) -> bool:
        policy = await self._prompts.policy()
        # A job that outlives a change of mode gains nothing by it, unless the new mode is auto.
        asks = may_ask and (policy.mode == "sandboxed" or (self._began_sandboxed and policy.mode != "auto"))
        others = [] if alias else await _denied_names_of(name, policy)
        finding = judge_connection(name, port, policy, asks=asks, denied_as=others)
        subject = finding.subject + (f" (the address of {alias})" if alias else "")
        return await self._prompts.permits(Verdict((finding,)), policy, "a connection", subject)

    @functools.cached_property
    def _registries(self) -> frozenset[str]:
        return registries(self._prompts.call.config.inherited)


class NetworkBroker:
    """For one command, with a worker that is started at its first connection."""

    def __init__(self, prompts: Prompts) -> None:
        self._prompts, self._executor = prompts, prompts.call.executor
        self.hosts = HostGate(prompts)
        self._worker: Worker | None = None
        self._sending = trio.Lock()

    async def connect(
        self, request: Connect, descriptors: Descriptors, unasked: Collection[str] | None
    ) -> None:
        if len(descriptors.numbers) != 2:
            raise ValueError("a connection comes with two sockets")
        if request.way == "direct":
            ipaddress.ip_address(request.name)  # A name would be looked up after it was judged.
        ours, theirs = socket.socketpair()
        async with FrameChannel[MayReach](ours, MayReach) as questions:
            with theirs, contextlib.closing(descriptors):
                await self._hand_over(Carry(request), [theirs.fileno(), *descriptors.numbers])
            with contextlib.suppress(trio.EndOfChannel, trio.BrokenResourceError, FrameError):
                async for question in questions:
                    is_allowed = await self.hosts.allows(
                        question, is_direct=request.way == "direct", unasked=unasked
                    )
                    await questions.send(Reach(is_allowed))

    async def close(self) -> None:
        if not (worker := self._worker):
            return
        try:
            if not worker.is_alive:
                await self._prompts.report("The network broker died, and the command's connections with it.")
            with trio.move_on_after(_ANSWER_S), contextlib.suppress(ToolError):
                await worker.send(Flush())
                await worker.receive(Accepted)
        finally:
            await worker.end()
        self._executor.workers.warm("network", await self._executor.profile(Access(needs_network=True)))

    async def _hand_over(self, job: Carry, descriptors: list[int]) -> None:
        async with self._sending:
            if not (self._worker and self._worker.is_alive):
                profile = await self._executor.profile(Access(needs_network=True))
                async with self._executor.workers.lease("network", profile) as self._worker:
                    self._executor.workers.give_up(self._worker)
            try:
                with trio.move_on_after(_ANSWER_S):
                    await self._worker.send(job, descriptors)
                    await self._worker.receive(Accepted)
                    return
                raise WorkerError("network", "gave no answer")
            except BaseException:
                await self._worker.end()
                raise


async def _denied_names_of(address: str, policy: Policy) -> list[str]:
    """A command that dials an address must not get past a rule on its name."""

    async def look_up(name: str) -> None:
        with contextlib.suppress(OSError, UnicodeError):
            if any(
                plain_host(str(one[4][0])) == address for one in await trio.socket.getaddrinfo(name, None)
            ):
                found.append(name)

    found: list[str] = []
    with contextlib.suppress(ValueError), trio.move_on_after(_LOOKUP_S):
        ipaddress.ip_address(address)
        async with trio.open_nursery() as nursery:
            for name in denied_names(policy):
                nursery.start_soon(look_up, name)
    return found
