"""The host that an address really reaches, however it is spelt. Names are not looked up."""

import ipaddress
import socket
from urllib.parse import unquote, urlsplit

_DEFAULT_PORTS = {"http": 80, "https": 443, "ws": 80, "wss": 443}


def host_of(url: str) -> str | None:
    """With its port, unless that is the scheme's own. None if this is no address."""
    try:
        parts = urlsplit(url.replace("\\", "/"))  # As browsers read it.
        name, port = plain_host(unquote(parts.hostname or "")), parts.port
    except ValueError:
        return None
    if not name or port in (None, _DEFAULT_PORTS.get(parts.scheme)):
        return name or None
    return f"[{name}]:{port}" if ":" in name else f"{name}:{port}"


def without_port(host: str) -> str:
    if host.startswith("["):
        return host[1:].partition("]")[0]
    return host.partition(":")[0] if host.count(":") == 1 else host


def plain_host(name: str) -> str:
    name = (name if name.isascii() else name.encode("idna").decode()).lower().rstrip(".")
    try:
        if ":" not in name:
            return socket.inet_ntoa(socket.inet_aton(name))  # It knows 2130706433 and 0x7f.1.
        address = ipaddress.IPv6Address(name)
        return str(address.ipv4_mapped or address)
    except (OSError, ValueError):
        return name
