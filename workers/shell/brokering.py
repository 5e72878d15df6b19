"""Bringing a command's requests to the brokers: from its shims, its system calls and its proxy variables."""

import contextlib
import functools
import os
import select
import socket
import threading
from collections.abc import Callable
from typing import Protocol

from ...protocol.brokers import MAX_DESCRIPTORS, SHIMS, Brokering, Connect, Execute
from ...protocol.system import landlock, seccomp
from ...protocol.system.seccomp import Condition, SystemCall
from ..runtime import in_background
from .connections import OWN_ADDRESS, Connections
from .git_locks import GitLocks
from .git_watch import GitWatcher
from .link import Link

_SHIM_SOCKET = f"{SHIMS}.socket"
_LOOPBACK = "localhost,127.0.0.1,::1"
# Once, for the worker itself: all of its commands have the same profile, and inherit it.
_close_abstract_sockets = functools.cache(landlock.close_abstract_sockets)


class _Handler(Protocol):
    calls: dict[str, Condition]

    def handle(self, call: SystemCall) -> None: ...


class BrokerClient:
    """For one command. A thread serves all of its descriptors, until `close`."""

    def __init__(self, brokering: Brokering, link: int, locks: GitLocks) -> None:
        self._link, self._resources = Link(link), contextlib.ExitStack()
        self._resources.callback(self._link.close)
        self._readers: dict[int, Callable[[], None]] = {}
        self.variables: dict[bytes, bytes] = {}
        handlers: list[_Handler] = [GitWatcher(self._link, brokering.git, locks)] if brokering.git else []
        if brokering.confinement and brokering.intercepts:
            handlers.append(Connections(self._link, brokering.confinement))
        self._handlers = {name: handler for handler in handlers for name in handler.calls}
        calls = {name: handler.calls[name] for name, handler in self._handlers.items()}
        allows_32_bits = brokering.confinement == "namespace" and not brokering.git
        self._filter = seccomp.compile_filter(calls, allows_32_bits=allows_32_bits) if calls else None
        if brokering.closes_abstract_sockets:
            _close_abstract_sockets()
        self._mailbox, self._sender = map(self._resources.enter_context, socket.socketpair())
        self._readers[self._mailbox.fileno()] = self._take_listener
        if brokering.has_shims:
            self._listen_for_shims()
        if brokering.has_proxy:
            self._listen_as_proxy()
        self._is_open, self._has_ended = True, threading.Event()
        in_background(self._serve)

    @property
    def intercepts(self) -> bool:
        return self._filter is not None

    def intercept(self) -> None:
        """In the thread or the process that starts the command, just before it does."""
        if self._filter:
            listener = seccomp.install(self._filter)
            socket.send_fds(self._sender, [b"."], [listener])
            os.close(listener)

    def close(self) -> None:
        self._link.hang_up()  # It ends any wait for an answer.
        self._sender.close()
        self._has_ended.wait()
        self._resources.close()

    def _serve(self) -> None:
        try:
            while self._is_open:
                poller = select.poll()
                for descriptor in self._readers:
                    poller.register(descriptor, select.POLLIN)
                for descriptor, events in poller.poll():
                    if not events & select.POLLIN:
                        del self._readers[descriptor]
                        continue
                    with contextlib.suppress(OSError):  # That one request fails.
                        self._readers[descriptor]()
        finally:
            self._has_ended.set()

    def _take_listener(self) -> None:
        data, descriptors, _, _ = socket.recv_fds(self._mailbox, 1, 1)
        self._is_open = bool(data)
        for listener in descriptors:
            self._resources.callback(os.close, listener)
            seccomp.prefer_quick_wakeups(listener)
            self._readers[listener] = functools.partial(self._take_call, listener)

    def _take_call(self, listener: int) -> None:
        call = SystemCall.receive(listener)
        self._handlers[call.name].handle(call)

    def _listen_for_shims(self) -> None:
        def pass_on() -> None:
            _, descriptors, _, _ = socket.recv_fds(inbox, 1, MAX_DESCRIPTORS)
            try:
                self._link.send(Execute(), *descriptors)
            finally:
                for descriptor in descriptors:
                    os.close(descriptor)

        inbox = self._resources.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM))
        with contextlib.suppress(FileNotFoundError):
            os.unlink(_SHIM_SOCKET)
        inbox.bind(_SHIM_SOCKET)
        self._readers[inbox.fileno()] = pass_on

    def _listen_as_proxy(self) -> None:
        def pass_on() -> None:
            with server.accept()[0] as client:
                self._link.send(Connect("proxy"), client.fileno(), client.fileno())

        server = self._resources.enter_context(socket.create_server((OWN_ADDRESS, 0)))
        self._readers[server.fileno()] = pass_on
        url = f"http://{OWN_ADDRESS}:{server.getsockname()[1]}"
        values = {"http_proxy": url, "https_proxy": url, "all_proxy": url, "no_proxy": _LOOPBACK}
        values |= {name.upper(): value for name, value in values.items()} | {"NODE_USE_ENV_PROXY": "1"}
        self.variables = {name.encode(): value.encode() for name, value in values.items()}
