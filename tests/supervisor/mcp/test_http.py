import json
import socket
import sys

import pytest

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
    assert "bosun mcp login sea" in project.task().out and not guarded.asked
    run = project.bosun("mcp", "login", "sea")
    file = project.state / "mcp-auth/sea.json"
    assert run.code == 0 and f"{guarded.base}/authorization?" in run.out + run.err
    assert file.stat().st_mode & 0o777 == 0o600
    guarded.token = "has expired"
    run = project.task(calls("mcp__sea__env"))
    assert model.results == ["You sent Bearer [redacted]"] and "made-up-token" not in run.out
    assert guarded.grants == ["authorization_code", "refresh_token"]
    assert project.bosun("mcp", "logout", "sea").code == 0 and guarded.revoked and not file.exists()


def test_a_client_that_was_registered_ahead(project, guarded):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    guarded.registers = False
    run = project.bosun("mcp", "login", "sea")
    assert run.code == 1 and "oauth.client_id" in run.err
    project.configure(
        mcp_servers={
            "sea": {"url": guarded.url, "oauth": {"clientId": "ours", "scopes": "read", "callbackPort": port}}
        }
    )
    assert project.bosun("mcp", "login", "sea").code == 0
    assert (guarded.asked["client_id"], guarded.asked["scope"]) == ("ours", "read")
    assert guarded.asked["redirect_uri"] == f"http://localhost:{port}/callback"
    assert "mcp__sea__add" in project.bosun("mcp", "sea").out


def test_a_header_is_used_as_it_is(project, guarded, nowhere, no_servers):
    def sending(token):
        return {"url": guarded.url, "headers": {"Authorization": f"Bearer {token}"}}

    project.configure(
        mcp_servers={"right": sending(guarded.token), "wrong": sending("x"), "away": {"url": nowhere}}
    )
    run = project.bosun("doctor")
    assert run.code == 1 and "right connected" in run.out and "wrong failed: it answered HTTP 401" in run.out
    assert "away failed: it cannot be reached" in run.out


def test_a_new_session_and_new_headers_are_fetched_for_a_call_that_was_turned_away(project, model, guarded):
    def after(**changes):
        def reply(_):
            vars(guarded).update(changes)
            token.write_text(guarded.token)
            return calls("mcp__sea__env")

        return reply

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
    model.script(
        after(session="second"), after(session="third", forgotten_status=400), after(token="made-up-token-9")
    )
    run = project.bosun("run", "--json", "--permission-mode", "auto", *shown.split()[-2:], "go")
    assert model.results == ["You sent Bearer [redacted]"] * 3 and "made-up-token" not in run.out
    assert run.out.count(".mcp.json: the MCP server sea is used without alwaysLoad, timeout (") == 1
