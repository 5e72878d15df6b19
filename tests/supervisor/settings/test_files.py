import json

import pytest

from bosun.supervisor.admin.import_settings import copy_to
from bosun.supervisor.agent.config_proposal import propose
from bosun.supervisor.errors import InvalidCallError, UsageError
from bosun.supervisor.mcp.manage import add_server
from bosun.supervisor.server.input_history import InputHistory
from bosun.supervisor.settings.project_scope import Claim

TOKEN = "made-up-0123456789"
SERVER = {"url": "https://example.invalid", "headers": {"Authorization": TOKEN}}


def add(home):
    add_server(home, ["sea", "--url", SERVER["url"], "--header", f"Authorization={TOKEN}"])


def bring_in(home):
    copy_to(home, [Claim("mcp_servers.sea", SERVER, "trust")])


def configure(home):
    propose(home, "settings.json", json.dumps({"mcp_servers": {"sea": SERVER}})).carry_out()
    propose(home, "settings.json", '{"model": "another"}').carry_out()


def type_in(home):
    InputHistory(home, home).add(f"/mcp add sea --header Authorization={TOKEN}")


@pytest.mark.parametrize("save", [add, bring_in, configure, type_in])
def test_only_the_owner_can_read_a_saved_token(tmp_path, save):
    for name in ("settings.json", "settings.json.bak"):
        (tmp_path / name).write_text("{}")
        (tmp_path / name).chmod(0o644)
    save(tmp_path)
    holders = [path for path in tmp_path.rglob("*") if path.is_file() and TOKEN in path.read_text()]
    assert {path.stat().st_mode & 0o777 for path in holders} == {0o600}


@pytest.mark.parametrize("save", [add, bring_in, configure])
@pytest.mark.parametrize("key", ["permissions", "//"])
def test_a_file_with_a_repeated_key_is_not_rewritten(tmp_path, save, key):
    (path := tmp_path / "settings.json").write_text(
        text := f'{{"{key}": {{"deny": ["Bash"]}},\n"{key}": {{}}}}'
    )
    with pytest.raises((UsageError, InvalidCallError), match=r"settings\.json:2: .* also on line 1"):
        save(tmp_path)
    assert path.read_text() == text
