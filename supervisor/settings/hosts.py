"""Normalising URLs and host names, however they are spelt. Names are not looked up."""

import contextlib
import ipaddress
import re
import socket
from urllib.parse import quote, unquote, urlsplit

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


def ports_of(host: str) -> tuple[int, ...]:
    """Those that it may mean."""
    port = host.removeprefix(f"[{without_port(host)}]").removeprefix(without_port(host))
    return (int(port[1:]),) if port else (80, 443)


def with_port(name: str, port: int) -> str:
    """As `host_of` gives it."""
    if port in _DEFAULT_PORTS.values():
        return name
    return f"[{name}]:{port}" if ":" in name else f"{name}:{port}"


def plain_host(name: str) -> str:
    name = (name if name.isascii() else name.encode("idna").decode()).lower().rstrip(".")
    try:
        if ":" not in name:
            return socket.inet_ntoa(socket.inet_aton(name))  # It knows 2130706433 and 0x7f.1.
        address = ipaddress.IPv6Address(name)
        return str(address.ipv4_mapped or address)
    except (OSError, ValueError):
        return name


def is_this_machine(host: str) -> bool:
    name = without_port(host)
    with contextlib.suppress(ValueError):
        address = ipaddress.ip_address(name)
        return address.is_loopback or address.is_unspecified
    return name == "localhost" or name.endswith(".localhost")


def plain_url(url: str) -> str | None:
    """With the very host that the gate judges, so that no client can read another from it."""
    url = url.strip()
    if not re.match(r"[\w+.-]*://", url):
        url = f"{'http' if is_this_machine(host_of(f'http://{url}') or '') else 'https'}://{url}"
    host = host_of(url)
    if not (host and url.isprintable() and re.fullmatch(r"[\w.:\[\]-]+", host, re.ASCII)):
        return None
    path, mark, query = url.partition("?")
    parts = urlsplit(path.replace("\\", "/") + mark + query)
    user = quote(unquote(parts.netloc.rpartition("@")[0]), safe=":")
    netloc = (f"{user}@" if user else "") + (f"[{host}]" if host.count(":") > 1 and "[" not in host else host)
    return parts._replace(netloc=netloc).geturl() if parts.scheme in ("http", "https") else None


def without_password(url: str) -> str:
    parts = urlsplit(url)
    return parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
