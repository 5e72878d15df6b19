"""The one way to make an HTTP client, so that proxies and certificates behave alike everywhere."""

from urllib.parse import urlsplit

import httpx

from ...protocol import __version__
from ...protocol.system.network import is_loopback, proxy_for, tls_context
from ..errors import UserError

_CONNECT_S = 15.0
_KEEP_ALIVE_S = 90.0  # Long enough to outlast most commands, so that the next step needs no handshake.


def make_client(base_url: str) -> httpx.AsyncClient:
    """Reading has no timeout here: callers know how long their answer may take."""
    proxy = proxy_for(base_url)
    try:
        transport = httpx.AsyncHTTPTransport(
            verify=tls_context(base_url),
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


def can_carry_key(url: str) -> bool:
    return urlsplit(url).scheme == "https" or is_loopback(url)
