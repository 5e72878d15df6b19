"""Proxies, certificates, redirects and kept connections, all on loopback."""

import contextlib
import select
import socket
import socketserver
import ssl
import threading

import pytest

from bosun.protocol.system.network import proxy_for
from bosun.supervisor.errors import UserError
from bosun.supervisor.providers.errors import ModelError
from bosun.supervisor.providers.lookup import list_models
from support.model import Model, Turn, refuses, says

KEY = "sk-made-up-0123456789"
REMOTE = "https://model.invalid/v1"  # Only ever named to the proxy, which connects to the test's own server.


class Tunnel(socketserver.StreamRequestHandler):
    def handle(self):
        self.server.heads.append(b"".join(iter(self.rfile.readline, b"\r\n")).decode())
        if not self.server.target:
            self.wfile.write(b"HTTP/1.1 407 Who are you\r\ncontent-length: 0\r\n\r\n")
            return
        with contextlib.suppress(OSError), socket.create_connection(self.server.target) as far:
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            other = {far: self.connection, self.connection: far}
            while data := (ready := select.select(other, [], [])[0][0]).recv(2**16):
                other[ready].sendall(data)


@pytest.fixture
def company(tmp_path):
    """A server whose certificate is from an authority that no system knows."""
    import trustme  # It is slow to import.

    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1", "model.invalid").configure_cert(tls)
    with Model(tls=tls) as server:
        server.authority = str(tmp_path / "authority.pem")
        authority.cert_pem.write_to_path(server.authority)
        yield server


@pytest.fixture
def proxy(connect, company, monkeypatch):
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Tunnel) as server:
        server.daemon_threads, server.heads, server.target = True, [], company.server_address
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("HTTPS_PROXY", f"me:pass@127.0.0.1:{server.server_address[1]}")
        yield server
        server.shutdown()


async def test_an_unknown_authority_gets_no_request_and_the_way_out_is_named(connect, asking, company):
    async with connect(url=company.url, key=KEY) as asked:
        with pytest.raises(ModelError, match="SSL_CERT_FILE"):
            await asked.ask(asking())
    assert not company.requests


@pytest.mark.parametrize(
    "variable", ["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS"]
)
async def test_a_company_certificate_is_taken_from_any_usual_variable(
    connect, asking, company, monkeypatch, variable
):
    monkeypatch.setenv("CURL_CA_BUNDLE", "/no/such/file")
    monkeypatch.setenv(variable, company.authority)
    async with connect(url=company.url) as asked:
        assert (await asked.ask(asking())).text == "Done."


async def test_a_proxy_carries_the_request_and_sees_no_key(connect, asking, company, proxy, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", company.authority)
    async with connect(url=REMOTE, key=KEY) as asked:
        assert (await asked.ask(asking())).text == "Done."
    [head], [seen] = proxy.heads, company.requests
    assert head.startswith("CONNECT model.invalid:443") and "Proxy-Authorization: Basic" in head
    assert KEY not in head and seen.key == KEY and "proxy-authorization" not in seen.headers


async def test_a_proxy_that_refuses_is_named_as_the_cause(connect, asking, proxy):
    proxy.target = None
    async with connect(url=REMOTE) as asked:
        with pytest.raises(ModelError, match=r"(?s)HTTPS_PROXY.*407"):
            await asked.ask(asking())


def test_a_proxy_that_cannot_be_used_is_explained_without_its_password(connect, monkeypatch):
    monkeypatch.setenv("ALL_PROXY", "gopher://me:hunter2@127.0.0.1:1")
    with pytest.raises(UserError, match="NO_PROXY") as caught:
        connect(url=REMOTE)
    assert "hunter2" not in str(caught.value)


def test_no_proxy_is_honoured(proxy, monkeypatch):
    monkeypatch.setenv("NO_PROXY", "other.invalid, .model.invalid")
    assert proxy_for("https://api.model.invalid/v1") is None and proxy_for("https://third.invalid")


def test_a_key_is_not_sent_in_the_clear(connect):
    with pytest.raises(ModelError, match="only over HTTPS"):
        connect(url="http://model.invalid/v1", key=KEY)


async def test_a_redirect_is_not_followed(model, connect, asking, provider):
    with Model() as elsewhere:
        model.otherwise = Turn(
            status=307, headers={"location": f"{elsewhere.url}/chat/completions"}, body=b""
        )
        model.look_up = lambda _: model.otherwise
        async with connect(provider, key=KEY) as asked:
            with pytest.raises(ModelError, match=elsewhere.url):
                await asked.ask(asking())
            with pytest.raises(ModelError, match=elsewhere.url):
                await list_models(asked)
    assert not elsewhere.requests and not elsewhere.lookups


async def test_a_key_that_the_server_quotes_is_not_shown(model, connect, asking):
    model.script(refuses(401, f"{KEY} is revoked"))
    async with connect(key=KEY) as asked:
        with pytest.raises(ModelError, match=r"\[key\] is revoked"):
            await asked.ask(asking())


async def test_a_kept_connection_that_was_closed_costs_no_retry(model, connect, asking, heard, provider):
    model.script(says("One."), Turn(hangs_up=True), says("Two."))
    async with connect(provider) as asked:
        assert [(await asked.ask(asking(), heard.listener)).text for _ in range(2)] == ["One.", "Two."]
    first, second, third = (seen.port for seen in model.requests)
    assert first == second != third and not heard.retries


async def test_a_server_that_always_hangs_up_is_not_asked_for_ever(model, connect, asking):
    model.otherwise = Turn(hangs_up=True)
    async with connect() as asked:
        with pytest.raises(ModelError, match="broke off"):
            await asked.ask(asking())
    assert len(model.requests) == 1
