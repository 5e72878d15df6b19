"""Requests to an HTTP proxy: reading a command's, and writing one for the next hop. No I/O."""

import base64
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

import h11

HEAD_END = b"\r\n\r\n"
MAX_HEAD_BYTES = 2**16
ESTABLISHED = b"HTTP/1.1 200 Connection established" + HEAD_END
_OF_THIS_HOP = (b"connection", b"host", b"keep-alive", b"proxy-authorization", b"proxy-connection")


class ProxyRequest(NamedTuple):
    name: str
    port: int
    method: bytes = b"CONNECT"
    path: bytes = b""
    headers: tuple[tuple[bytes, bytes], ...] = ()

    @property
    def is_tunnel(self) -> bool:
        return self.method == b"CONNECT"

    @property
    def authority(self) -> str:
        return f"[{self.name}]:{self.port}" if ":" in self.name else f"{self.name}:{self.port}"


def parse_request(head: bytes) -> ProxyRequest:
    """Raises `ValueError` for anything else."""
    parser = h11.Connection(h11.SERVER, MAX_HEAD_BYTES)
    parser.receive_data(head)
    try:
        request = parser.next_event()
    except h11.RemoteProtocolError as error:
        raise ValueError(str(error)) from None
    if not isinstance(request, h11.Request):
        raise ValueError("the request is incomplete")
    is_tunnel = request.method == b"CONNECT"
    url = urlsplit("http://" * is_tunnel + request.target.decode("ascii"))
    if url.scheme != "http" or not url.hostname or len(url.hostname) > 255:
        raise ValueError("it names no host")
    if is_tunnel:
        return ProxyRequest(url.hostname, url.port or 443)
    path = (url.path or "/") + (f"?{url.query}" if url.query else "")
    headers = tuple(one for one in request.headers.raw_items() if one[0].lower() not in _OF_THIS_HOP)
    return ProxyRequest(url.hostname, url.port or 80, request.method, path.encode(), headers)


def head_for(request: ProxyRequest, proxy: str | None) -> bytes:
    """For the user's own proxy, or else for the host. No request follows: it could name another."""
    authority = request.authority.encode()
    if request.is_tunnel:
        target, headers = authority, [(b"Host", authority)]
    else:
        target = b"http://" + authority.removesuffix(b":80") + request.path if proxy else request.path
        # The command's own Host may be missing, or name another site than the one that was judged.
        headers = [(b"Host", authority.removesuffix(b":80")), *request.headers, (b"Connection", b"close")]
    if proxy and (url := urlsplit(proxy)).username:
        login = base64.b64encode(unquote(f"{url.username}:{url.password or ''}").encode())
        headers.append((b"Proxy-Authorization", b"Basic " + login))
    return b"\r\n".join([b"%s %s HTTP/1.1" % (request.method, target), *map(b": ".join, headers)]) + HEAD_END


def failure(status: str, words: str) -> bytes:
    return f"HTTP/1.1 {status}\r\nConnection: close\r\n\r\nbosun: {words}\n".encode()
