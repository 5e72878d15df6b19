"""The MCP SDK's HTTP client, with the proxy and the certificates that bosun uses everywhere."""

from collections.abc import Mapping

import httpx2

from ...protocol import __version__
from ...protocol.system.network import proxy_for, tls_context

_CONNECT_S = 15.0


def http_client(url: str, headers: Mapping[str, str], auth: httpx2.Auth | None = None) -> httpx2.AsyncClient:
    """Reading has no timeout here: the supervisor keeps the deadlines."""
    return httpx2.AsyncClient(
        headers={"user-agent": f"bosun/{__version__}", **headers},
        auth=auth,
        verify=tls_context("https://"),  # Its authorization server may use TLS where it does not.
        proxy=proxy_for(url),
        timeout=httpx2.Timeout(None, connect=_CONNECT_S),
        trust_env=False,
    )


def root_cause(error: BaseException) -> BaseException:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return error
