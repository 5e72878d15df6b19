"""The one way to make an HTTP client, so that proxies and certificates behave alike everywhere."""

import contextlib
import ipaddress
import os
import ssl
import urllib.request
from urllib.parse import urlsplit

import httpx

from ...protocol import __version__
from ..errors import UserError

# Where a company's certificate is likely to be named already, for other programs.
_BUNDLE_VARIABLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS")
_CONNECT_S = 15.0
_KEEP_ALIVE_S = 90.0  # Long enough to outlast most commands, so that the next step needs no handshake.


def make_client(base_url: str) -> httpx.AsyncClient:
    """Reading has no timeout here: callers know how long their answer may take."""
    proxy = proxy_for(base_url)
    try:
        transport = httpx.AsyncHTTPTransport(
            verify=_tls_context(base_url),
            proxy=proxy,
            limits=httpx.Limits(max_connections=None, keepalive_expiry=_KEEP_ALIVE_S),
        )
    except (ValueError, ImportError, httpx.InvalidURL):
        raise UserError(
            "The proxy in HTTPS_PROXY, HTTP_PROXY or ALL_PROXY cannot be used. Give it as "
            f"http://host:port, or add {urlsplit(base_url).hostname} to NO_PROXY."
        ) from None
    return httpx.AsyncClient(
        transport=transport,
        timeout=httpx.Timeout(None, connect=_CONNECT_S),
        headers={"user-agent": f"bosun/{__version__}"},
        trust_env=False,
        follow_redirects=False,  # httpx would carry x-api-key, and the conversation, to the other host.
    )


def is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost"
    return address.is_loopback or address.is_unspecified


def can_carry_key(url: str) -> bool:
    return urlsplit(url).scheme == "https" or is_loopback(url)


def proxy_for(url: str) -> str | None:
    parts = urlsplit(url)
    if is_loopback(url) or urllib.request.proxy_bypass(parts.netloc):
        return None
    proxies = urllib.request.getproxies()
    proxy = proxies.get(parts.scheme) or proxies.get("all")
    return proxy if not proxy or "://" in proxy else f"http://{proxy}"


def _tls_context(url: str) -> ssl.SSLContext:
    if urlsplit(url).scheme == "http":
        return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # Never used, and loading certificates is slow.
    import truststore

    context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    for bundle in {os.environ.get(name) for name in _BUNDLE_VARIABLES} - {None, ""}:
        # A stale variable does no harm while the system's certificates suffice.
        with contextlib.suppress(OSError):
            context.load_verify_locations(bundle)
    return context
