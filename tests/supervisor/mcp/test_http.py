import contextlib
import json
import socket
import sys

import httpx
import pytest
import trio

from bosun.protocol import wire
from bosun.protocol.jobs import Report
from bosun.protocol.mcp import McpJob, SignInAt
from bosun.supervisor.settings.mcp import definition_of
from bosun.workers.runtime import JobError, Pipe
from support.guarded_mcp import GuardedMcp
from support.model import calls


@pytest.fixture
def guarded(project, closing):
    server = closing(GuardedMcp())
    project.configure(mcp_servers={"sea": {"url": server.url, "timeout_secs": 60}})
    project.install(
        "browser", f'{sys.executable} -c "import sys, urllib.request as r; r.urlopen(sys.argv[1])" "$1"'
    )
    project.env["BROWSER"] = "browser"
    return server


def test_signing_in_refreshing_and_signing_out(project, model, guarded):
    run = project.bosun("mcp", "login", "sea")
    file = project.state / "mcp-auth/sea.json"
    assert run.code == 0 and f"{guarded.base}/authorization?" in run.out + run.err
    assert file.stat().st_mode & 0o777 == 0o600
    guarded.token = "has expired"
    run = project.task(calls("mcp__sea__env"))
    assert model.results == ["You sent Bearer [redacted]"] and "made-up-token" not in run.out
    assert guarded.grants == ["authorization_code", "refresh_token"]
    assert project.bosun("mcp", "logout", "sea").code == 0 and guarded.revoked and not file.exists()


@pytest.fixture
def pipe():
    """A worker's end and the supervisor's. The worker's modules are slow to import, so tests do that."""
    theirs, ours = socket.socketpair()
    with ours, contextlib.closing(Pipe(theirs.detach(), McpJob)) as workers:
        yield workers, ours


def target(project, **written):
    return definition_of(written).target("sea", project.root, project.state, {}, {})


async def test_a_client_that_was_registered_ahead(project, guarded, pipe):
    from bosun.workers.mcp.oauth import sign_in

    def browse():
        decoder = wire.Decoder(Report)
        while not isinstance(report := decoder.take(), SignInAt):
            decoder.feed(reports.recv(wire.READ_BYTES))
        httpx.get(report.url, follow_redirects=True, trust_env=False)

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    (workers, reports), guarded.registers = pipe, False
    with pytest.raises(JobError, match=r"oauth\.client_id"):
        await sign_in(target(project, url=guarded.url), workers)
    sea = target(project, url=guarded.url, oauth={"clientId": "ours", "scopes": "read", "callbackPort": port})
    async with trio.open_nursery() as nursery:
        nursery.start_soon(sign_in, sea, workers)
        await trio.to_thread.run_sync(browse, abandon_on_cancel=True)
    assert (guarded.asked["client_id"], guarded.asked["scope"]) == ("ours", "read")
    assert guarded.asked["redirect_uri"] == f"http://localhost:{port}/callback"
    assert "add" in await tools_at(sea, workers)


async def tools_at(address, workers, meanwhile=lambda: None):
    """Or the report of how the connection was lost."""
    import mcp

    from bosun.workers.mcp.transports import Transport, current_request, describe_loss

    transport = Transport(address, workers)
    try:
        async with mcp.Client(transport.streams(), cache=None) as client:
            meanwhile()
            current_request.set(1)
            return [tool.name for tool in (await client.list_tools()).tools]
    except Exception as error:
        return describe_loss(error, transport)


async def test_a_connection_that_fails_is_explained_and_begins_no_sign_in(project, guarded, nowhere, pipe):
    async def loss(**written):
        return await tools_at(target(project, **written), pipe[0])

    assert (await loss(url=guarded.url)).needs_login and not guarded.asked
    assert (
        await loss(url=guarded.url, headers={"Authorization": "Bearer x"})
    ).reason == "it answered HTTP 401"
    assert "it cannot be reached" in (await loss(url=nowhere)).reason
    assert "cannot be started" in (await loss(command="no-such-program")).reason


@pytest.mark.parametrize("status", [404, 400])
async def test_a_request_in_a_session_that_the_server_has_forgotten_may_be_repeated(
    project, guarded, pipe, status
):
    sea = target(project, url=guarded.url, headers={"Authorization": f"Bearer {guarded.token}"})
    lost = await tools_at(
        sea, pipe[0], lambda: vars(guarded).update(session="second", forgotten_status=status)
    )
    assert "no longer knows this session" in lost.reason and lost.not_taken == (1,)


def test_doctor_tries_each_server_and_says_how_to_sign_in(project, guarded, no_servers):
    project.configure(mcp_servers={"sea": {"url": guarded.url}, "odd": {"url": "${UNSET}"}})
    run = project.bosun("doctor")
    assert (
        run.code == 1 and "bosun mcp login sea" in run.out and "odd failed" in run.out and not guarded.asked
    )


def test_new_headers_are_fetched_for_a_call_that_was_turned_away(project, model, guarded):
    def with_another_token(_):
        guarded.token = "made-up-token-9"
        token.write_text(guarded.token)
        return calls("mcp__sea__env")

    token = project.write(project.base / "token", guarded.token)
    helper = """printf '{"authorization": "Bearer %s"}' "$(cat "$MY_TOKEN_FILE")\""""
    project.env["MY_TOKEN_FILE"] = str(token)
    sea = {
        "url": guarded.url,
        "headers": {"Authorization": "old"},
        "headersHelper": helper,
        "timeout_secs": 60,
    }
    project.write(
        ".mcp.json", json.dumps({"mcpServers": {"sea": sea | {"alwaysLoad": True, "timeout": "1m"}}})
    )
    project.configure(mcp_servers={})
    shown = project.bosun("trust", "--print").out
    assert "runs for its headers: printf" in shown
    model.script(with_another_token)
    run = project.bosun("run", "--json", "--permission-mode", "auto", *shown.split()[-2:], "go")
    assert model.results == ["You sent Bearer [redacted]"] and "made-up-token" not in run.out
    assert run.out.count(".mcp.json: the MCP server sea is used without alwaysLoad, timeout (") == 1
