"""Proxy and TLS settings, shared by every HTTP client."""

import contextlib
import ipaddress
import os
import ssl
import urllib.request
from urllib.parse import urlsplit

# Where a company's certificate is likely to be named already, for other programs.
_BUNDLE_VARIABLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS")


def is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost"
    return address.is_loopback or address.is_unspecified


def proxy_for(url: str) -> str | None:
    parts = urlsplit(url)
    if is_loopback(url) or urllib.request.proxy_bypass(parts.netloc):
        return None
    proxies = urllib.request.getproxies()
    proxy = proxies.get(parts.scheme) or proxies.get("all")
    return proxy if not proxy or "://" in proxy else f"http://{proxy}"


def tls_context(url: str) -> ssl.SSLContext:
    if urlsplit(url).scheme == "http":
        return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # Never used, and loading certificates is slow.
    import truststore

    context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    for bundle in {os.environ.get(name) for name in _BUNDLE_VARIABLES} - {None, ""}:
        # A stale variable does no harm while the system's certificates suffice.
        with contextlib.suppress(OSError):
            context.load_verify_locations(bundle)
    return context
