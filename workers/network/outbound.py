"""Carrying one of a command's connections out. Only a host that the supervisor has allowed is dialled."""

import contextlib
import errno
import socket
from urllib.parse import urlsplit

from ...protocol.brokers import Connect
from ...protocol.system.listeners import plain_address
from ...protocol.system.network import proxy_for
from ...protocol.web import MayReach, Reach
from ..runtime import Pipe
from .http_proxy import ESTABLISHED, HEAD_END, MAX_HEAD_BYTES, ProxyRequest, failure, head_for, parse_request
from .relay import Relays

_CONNECT_S = 10
_WEB_SCHEMES = {80: "http", 443: "https"}


def carry(request: Connect, descriptors: list[int], relays: Relays) -> None:
    questions, *sockets = descriptors
    with contextlib.ExitStack() as stack:
        gate = stack.enter_context(contextlib.closing(Pipe(questions, Reach)))
        answers, inside = (stack.enter_context(socket.socket(fileno=one)) for one in sockets)
        if request.way == "proxy":
            _serve_proxy_request(gate, inside, relays)
            return
        try:
            if request.way == "direct":
                _require(gate, MayReach(request.name, request.port))
                answers.send(b"%d" % inside.connect_ex((request.name, request.port)))
                return
            target = ProxyRequest(request.name, request.port)
            scheme = _WEB_SCHEMES.get(request.port)
            outside = stack.enter_context(_dial(gate, target, _proxy_for(target, scheme) if scheme else None))
        except OSError as error:
            answers.send(b"%d" % (error.errno if error.errno in errno.errorcode else errno.EHOSTUNREACH))
            return
        gate.close()
        answers.send(b"0")
        inside.settimeout(_CONNECT_S)
        connection = stack.enter_context(inside.accept()[0])
        inside.close()
        relays.relay(connection, outside)


def _serve_proxy_request(gate: Pipe, client: socket.socket, relays: Relays) -> None:
    try:
        request = parse_request(_read_head(client))
        proxy = _proxy_for(request, "https" if request.is_tunnel else "http")
        outside = _dial(gate, request, proxy)
    except ValueError as error:
        client.sendall(failure("400 Bad Request", f"This is no proxy request: {error}."))
    except OSError as error:
        status = "403 Forbidden" if isinstance(error, _RefusedError) else "502 Bad Gateway"
        client.sendall(failure(status, f"{error.strerror or error}."))
    else:
        gate.close()
        with outside:
            if request.is_tunnel:
                client.sendall(ESTABLISHED)
            else:
                outside.sendall(head_for(request, proxy))
            relays.relay(client, outside)


class _RefusedError(OSError):
    pass


def _require(gate: Pipe, question: MayReach) -> None:
    gate.send(question)
    if not gate.receive().is_allowed:
        raise _RefusedError(errno.ECONNREFUSED, "The connection was refused")


def _proxy_for(target: ProxyRequest, scheme: str) -> str | None:
    """The user's own."""
    return proxy_for(f"{scheme}://{target.authority}")


def _dial(gate: Pipe, target: ProxyRequest, proxy: str | None) -> socket.socket:
    _require(gate, MayReach(target.name, target.port))  # First, since a lookup sends the name out.
    if proxy:
        return _through(proxy, target)
    try:
        name = "localhost" if target.name.endswith(".localhost") else target.name
        found = socket.getaddrinfo(name, target.port, type=socket.SOCK_STREAM)
    except UnicodeError:
        raise OSError(errno.EHOSTUNREACH, "The name is not valid") from None
    fault = OSError(errno.EHOSTUNREACH, "The name has no address")
    for *_, (address, *_) in sorted(found, key=lambda one: one[0]):  # IPv6 is the more likely to be broken.
        _require(gate, MayReach(str(plain_address(str(address))), target.port, alias=target.name))
        try:
            return socket.create_connection((str(address), target.port), _CONNECT_S)
        except OSError as error:
            fault = error
    raise fault


def _through(proxy: str, target: ProxyRequest) -> socket.socket:
    url = urlsplit(proxy)
    if url.scheme != "http":
        raise OSError(errno.EPROTONOSUPPORT, f"Your proxy is {url.scheme}://, and only http:// can be used")
    with contextlib.ExitStack() as undo:
        outside = undo.enter_context(socket.create_connection((url.hostname, url.port or 80), _CONNECT_S))
        if target.is_tunnel:
            outside.sendall(head_for(target, proxy))
            status = _read_head(outside).partition(b"\r\n")[0].decode(errors="replace")
            if not status.partition(" ")[2].startswith("2"):
                raise OSError(errno.ECONNREFUSED, f"Your proxy answered {status[:200]}")
        undo.pop_all()
        return outside


def _read_head(source: socket.socket) -> bytes:
    """And not a byte more, since the rest is relayed."""
    head = b""
    while not head.endswith(HEAD_END):
        if len(head) > MAX_HEAD_BYTES or not (data := source.recv(MAX_HEAD_BYTES, socket.MSG_PEEK)):
            raise OSError(errno.EPROTO, "The HTTP head is incomplete")
        end = (head + data).find(HEAD_END)
        head += source.recv(len(data) if end < 0 else end + len(HEAD_END) - len(head))
    return head
