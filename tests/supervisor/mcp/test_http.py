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
    guarded.registers = False
    run = project.bosun("mcp", "login", "sea")
    assert run.code == 1 and "oauth.client_id" in run.err
    project.configure(
        mcp_servers={"sea": {"url": guarded.url, "oauth": {"clientId": "ours", "scopes": "read"}}}
    )
    assert project.bosun("mcp", "login", "sea").code == 0
    assert (guarded.asked["client_id"], guarded.asked["scope"]) == ("ours", "read")
    assert "mcp__sea__add" in project.bosun("mcp", "sea").out


def test_a_header_is_used_as_it_is(project, guarded, nowhere):
    def sending(token):
        return {"url": guarded.url, "headers": {"Authorization": f"Bearer {token}"}}

    project.configure(
        mcp_servers={"right": sending(guarded.token), "wrong": sending("x"), "away": {"url": nowhere}}
    )
    run = project.bosun("doctor")
    assert run.code == 1 and "right connected" in run.out and "wrong failed: it answered HTTP 401" in run.out
    assert "away failed: it cannot be reached" in run.out
