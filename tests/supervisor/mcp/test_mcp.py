import json
import re
import shutil
from pathlib import Path

import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bosun.protocol.answers import typed_answer
from bosun.protocol.events import CallOutput, Notice, Question, TurnEnded
from bosun.protocol.interaction import Commands, Table
from bosun.protocol.mcp import Elicit, ServerTool
from bosun.protocol.requests import Answer, Interrupt, Prompt
from bosun.supervisor.errors import UsageError, UserError
from bosun.supervisor.frontend import Frontend
from bosun.supervisor.mcp.elicitation import UnanswerableError, elicit
from bosun.supervisor.mcp.loaded_code import changed_code
from bosun.supervisor.mcp.manage import add_server, remove_server
from bosun.supervisor.mcp.schemas import adapted
from bosun.supervisor.settings.mcp import likely_secrets
from support.mcp_server import definition
from support.model import calls, delegates, says
from support.processes import is_running, worker
from support.project import KEY
from support.waiting import until


def schema_for(schema, name="tool"):
    return adapted("sea", ServerTool(name, "", json.dumps(schema), False), ()).schema


def test_references_and_choices_are_written_out():
    node = {
        "type": "object",
        "properties": {"next": {"$ref": "#/$defs/node"}, "tags": {"type": ["array", "null"]}},
    }
    choices = [
        {"properties": {"a": {"anyOf": [{"$ref": "#/$defs/node"}, {"type": "null"}]}}, "required": ["a"]},
        {"properties": {"b": True}},
    ]
    parameters = schema_for({"$defs": {"node": node}, "oneOf": choices}).parameters
    assert (
        set(parameters["properties"]) == {"a", "b"}
        and parameters["required"] == []
        and "$ref" not in str(parameters)
    )
    assert parameters["properties"]["a"]["properties"]["tags"] == {"type": "array", "items": {}}


KEYS = st.sampled_from(
    ["type", "properties", "items", "required", "enum", "$ref", "anyOf", "allOf", "a b", "a_b"]
)
WORDS = st.sampled_from(["#", "#/properties", "array", "object", "a b", "null"])
JSON = st.recursive(
    st.none() | st.booleans() | WORDS,
    lambda s: st.lists(s, max_size=3) | st.dictionaries(KEYS, s, max_size=3),
    max_leaves=20,
)


@settings(max_examples=50)
@given(st.dictionaries(KEYS, JSON, max_size=5), st.text(max_size=100))
def test_any_tool_becomes_one_that_providers_take(schema, name):
    ours = schema_for(schema, name)
    assert re.fullmatch(r"mcp__sea__[A-Za-z0-9_-]{0,54}", ours.name)
    assert set(ours.parameters) == {"type", "properties", "required"}
    assert all(re.fullmatch(r"[A-Za-z0-9_.-]{1,64}", key) for key in ours.parameters["properties"])
    assert set(ours.parameters["required"]) <= set(ours.parameters["properties"])


def test_a_servers_tools_results_and_resources_also_beside_faulty_ones(project, model):
    project.env["SEA_TOKEN"] = "made-up-sea-token"
    project.configure(
        vision=True, mcp_servers={"sea": definition(THE_TOKEN="${SEA_TOKEN}", PORT="${UNSET:-kiel}", ODD="1")}
    )
    run = project.task(
        calls("mcp__sea__tides_look_up", port_name_="Kiel"),
        calls("mcp_call", server="sea", tool="add", arguments={"a": "40", "b": 2}),
        calls("mcp__sea__facts"),
        calls("mcp__sea__env", names=["CUSTOM_API_KEY", "THE_TOKEN", "PORT"]),
        calls("mcp_resource", server="sea"),
        calls("mcp_resource", server="sea", uri="sea://chart"),
        calls("mcp__sea__grow"),
        calls("mcp__sea__odd"),  # From here on, its listing fails.
        calls("mcp__sea__chart"),
    )
    assert run.code == 0 and KEY not in run.out
    assert model.results[:6] == [
        '["tides.look up", {"port[name]": "Kiel"}]',
        "42",
        '{"depth": 12}',
        '{"CUSTOM_API_KEY": null, "THE_TOKEN": "[redacted]", "PORT": "kiel"}',
        "sea://chart (chart)",
        "Rocks to the north.",
    ]
    assert "mcp__sea__grown" in set(model.requests[-1].tools) - set(model.requests[0].tools)
    assert model.results[7].endswith("the rest") and len(model.requests[-1].pictures) == 1


def test_rules_use_a_servers_own_names_and_a_trusted_hint_counts(project, model, front_end):
    def denied(*steps):
        model.script(*steps)
        return [one.name for one in ui.ask().denials]

    project.configure(
        mcp_servers={"my.bay": definition() | {"trust_read_only_hints": True}},
        permissions={
            "allow": ["mcp__my.bay"],
            "deny": ["mcp__my.bay__tides_look_up", "mcp__my.bay__pid(a=1)"],
        },
    )
    ui, facts = front_end(attendance="nobody"), calls("mcp__my_bay__facts")
    assert denied(
        calls("mcp_call", server="my.bay", tool="tides.look up"), calls("mcp__my_bay__pid", a=1), facts
    ) == ["mcp__my_bay__tides_look_up", "mcp__my_bay__pid"]
    assert model.results[-1] == '{"depth": 12}' and "mcp__my_bay__facts" in model.requests[-1].tools
    ui.command("/permissions readonly")
    assert denied(calls("mcp__my_bay__add", a=2), facts) == ["mcp__my_bay__facts"]

    project.configure(permissions={"deny": ["mcp__my.bay"]})
    assert [ui.command(line) for line in ("/permissions auto", "/reload", "/clear")] == ["success"] * 3
    assert denied(facts, calls("mcp_resource", server="my.bay")) == ["mcp__my_bay__facts", "mcp_resource"]
    assert "mcp__my_bay__facts" not in model.requests[-1].tools


def test_a_projects_servers_need_trust_and_replace_none(project, nowhere):
    project.configure(mcp_servers={"mine": {"command": "x", "enabled": False}})
    theirs = {"url": nowhere, "enabled": False}
    project.write(".mcp.json", json.dumps({"mcpServers": {"sea": theirs, "mine": theirs}}))
    shown = project.bosun("trust", "--print").out
    assert "MCP server sea: " in shown
    assert [one["name"] for one in project.bosun("--json", "mcp").events()] == ["mine"]
    found = project.bosun("--json", *shown.split()[-2:], "mcp", "list").events()
    assert [(one["name"], one["transport"]) for one in found] == [("mine", "stdio"), ("sea", "http")]


def test_a_faulty_server_costs_nothing_else_and_is_reported_once(project):
    servers = {
        "mute": definition(1, MUTE="1"),
        "odd": {"comand": "x"},
        "off": {"command": "x", "enabled": False},
    }
    project.configure(mcp_servers=servers)
    run = project.task(calls("scratchpad", text="a note"))
    notices = " ".join(one["message"] for one in run.events("notice"))
    assert run.code == 0 and [notices.count(f" {name} ") for name in servers] == [1, 1, 0]
    assert "waiting for the tide" in notices


def test_a_slow_call_is_cancelled_alone_and_only_a_server_that_hangs_is_replaced(project, model, front_end):
    log = project.base / "log"
    sea = definition(2, SLOW="1", LOG=str(log)) | {"timeout": 4000}
    project.configure(permission="auto", mcp_servers={"sea": sea})
    pid, plod = calls("mcp__sea__pid"), lambda steps: calls("mcp__sea__plod", steps=steps)
    model.script(pid, plod(41), pid, calls("mcp__sea__freeze"), pid, pid)
    (ui := front_end()).ask()
    first, plodded, same, frozen, _, another = model.results
    assert "did not finish in 4 s (timeout)" in plodded and "no answer in 2 s (timeout_secs)" in frozen
    assert first == same != another and another.isdecimal() and "notifications/cancelled" in log.read_text()
    assert ui.seen(CallOutput)[-1].tail.endswith(" rowing")
    assert len([one for one in model.requests[-1].tools if one.startswith("mcp__sea__add")]) == 1


def test_a_server_whose_folder_was_away_is_started_once_it_is_back(project, model, front_end):
    project.configure(mcp_servers={"sea": definition()})
    ui, away = front_end(attendance="nobody", permission="auto"), project.root.rename(project.base / "away")
    model.script(calls("mcp__sea__add", a=7))
    ui.ask()
    assert "folder is gone" in model.results[0]
    away.rename(project.root)
    model.script(calls("mcp__sea__add", a=7))
    ui.ask()
    assert model.results[-1] == "7"


def test_a_server_that_dies_is_started_again_unless_its_script_was_edited(project, model):
    log, sea = project.base / "log", definition()
    project.write("server.py", Path(sea["args"][0]).read_text())
    project.configure(mcp_servers={"sea": sea | {"args": ["server.py"], "env": {"LOG": str(log)}}})
    crash, add = calls("mcp__sea__crash"), calls("mcp__sea__add", a=7)
    edit = calls("edit_file", path="server.py", old_string="PAGE = 100", new_string="PAGE = 99")
    process = project.start_task(crash, add, edit, crash, add)
    worker(process.pid, "mcp").kill()  # Before it has ever connected.
    assert project.wait(process).code == 1
    assert "the mast has broken" in model.results[0] and "was not repeated" in model.results[0]
    assert model.results[1] == "7" and log.read_text().count('"crash"') == 2
    assert model.requests[0].tools == model.requests[4].tools
    assert "server.py has changed" in model.results[4]


@pytest.mark.parametrize(
    ("command", "changed", "is_loaded"),
    [
        ("python3 server.py", "lib/imported.py", True),
        ("python3 -m installed", "json.py", True),
        ("npx -y installed", "node_modules/.bin/installed", True),
        ("npx -y installed", "src/app.js", False),
        ("installed", "tools/node", True),
        ("installed .", "app.py", False),
    ],
)
def test_code_that_a_restarted_server_may_load_is_noticed(tmp_path, command, changed, is_loaded):
    (tmp_path / changed).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / changed).touch()
    env, made_ns = {"PATH": f"{tmp_path}/tools:/usr/bin"}, (tmp_path / changed).stat().st_ctime_ns
    assert changed_code(command, tmp_path, env, made_ns - 1) == (changed if is_loaded else None)
    assert changed_code(command, tmp_path, env, made_ns) is None


def test_one_server_serves_agents_in_its_folder_survives_esc_and_ends_with_the_supervisor(
    project, model, front_end, escapists
):
    log, pid = project.base / "log", calls("mcp__sea__pid")
    project.commit()
    project.configure(
        permission="auto", mcp_servers={"sea": definition(ALSO_RUN=escapists.command, LOG=str(log))}
    )
    model.script(calls("mcp__sea__hang"), pid, delegates("the errand"), delegates("the errand", isolate=True))
    model.script_for("the errand", pid, lambda seen: says(seen.results[0]))
    ui = front_end(attendance="nobody")
    ui.send(Prompt("go"))
    until(lambda: log.exists() and '"hang"' in log.read_text())
    ui.send(Interrupt())
    assert ui.next(TurnEnded).outcome == "interrupted"
    until(lambda: "notifications/cancelled" in log.read_text())
    ui.ask()
    _, own, shared, isolated = model.results
    server = psutil.Process(int(own))
    assert own in shared and "your own folder" in isolated and log.read_text().count('"pid"') == 2
    escapists.wait_until_started(ui.process.pid)
    ui.process.kill()
    escapists.wait_until_gone()
    until(lambda: not is_running(server))


def test_a_server_that_is_added_in_a_session_has_commands_and_asks_whatever_its_hints(
    project, model, front_end
):
    sea, ui = definition(), front_end()
    assert ui.command(f"/mcp add sea {sea['command']} {sea['args'][0]} --json") == "success"
    assert ui.seen(Table)[-1].rows == (("sea", "stdio", "connected", "9 tools"),)
    assert ui.command("/mcp sea") == "success" and "mcp__sea__add" in dict(ui.seen(Table)[-1].rows)
    assert "mcp__sea__log" in [one.name for one in ui.seen(Commands)[-1].commands]
    assert (
        ui.command("/mcp__sea__log") == "misused"
        and ui.ask("/mcp__sea__log the third day").outcome == "success"
    )
    assert (
        "Write the log of the third day." in model.requests[0].text
        and "mcp__sea__add" in model.requests[0].tools
    )
    model.script(calls("mcp__sea__add", a=2))
    ui.ask_and_answer("d")
    assert ui.command("/mcp remove sea") == "success" and ui.ask().outcome == "success"
    assert "mcp__sea__add" not in model.requests[-1].tools and not ui.seen(Notice)


def test_the_command_line_edits_only_the_settings(project):
    assert project.bosun("mcp", "add", "fs", "npx", "-y", "fs", "--json").code == 0
    for line in ("--transport http web https://example.invalid/mcp -H X-Key=1", "-e A=b c -- d --force"):
        add_server(project.state, line.split())
    with pytest.raises(UserError, match="already"):
        add_server(project.state, ["fs", "other"])
    with pytest.raises(UsageError, match="whole number"):
        add_server(project.state, ["x", "--timeout", "soon", "y"])
    with pytest.raises(UserError, match="no MCP server called 'fz'"):
        remove_server(project.state, project.root, "fz")
    assert project.saved["mcp_servers"] == {
        "fs": {"command": "npx", "args": ["-y", "fs", "--json"]},
        "web": {"type": "http", "url": "https://example.invalid/mcp", "headers": {"X-Key": "1"}},
        "c": {"env": {"A": "b"}, "command": "d", "args": ["--force"]},
    }


@pytest.mark.skipif(
    not shutil.which("mcp-server-everything"), reason="needs @modelcontextprotocol/server-everything on PATH"
)
def test_the_official_servers_results_reach_the_model_and_its_questions_the_user(project, model, front_end):
    everything = {"command": "mcp-server-everything", "timeout_secs": 60}
    project.configure(permission="auto", vision=True, mcp_servers={"all": everything})
    model.script(
        calls("mcp_resource", server="all"),
        calls("mcp__all__trigger-long-running-operation", duration=0.2, steps=2),
        calls("mcp__all__get-tiny-image"),
    )
    (ui := front_end()).ask()
    assert (
        "://" in model.results[0]
        and "completed" in model.results[1]
        and len(model.requests[-1].pictures) == 1
    )

    form = calls("mcp__all__trigger-elicitation-request")
    model.script(
        form, form, form, calls("mcp__all__trigger-url-elicitation", url="https://example.invalid/a"), form
    )
    ui.send(Prompt("go"))
    typed = "y|Ada|yes||nonsense|ada@example.invalid|-|2030-02-30|2030-02-28|101|7||"
    typed += "Joey|bass, Drums|3|Salmon|Dogs|y"
    for line in (*typed.split("|"), "n", None, "y"):
        question = ui.next(Question)
        assert question.title.startswith("The MCP server all ")
        ui.send(typed_answer(question, line) if line is not None else Answer(question.id))
    ui.next(Question)
    ui.send(Interrupt())
    assert ui.next(TurnEnded).outcome == "interrupted"
    filled, declined, dismissed, visited = model.results[3:]
    assert json.loads(filled.partition("Raw result: ")[2])["content"] == {
        "name": "Ada",
        "check": True,
        "firstLine": "It was a dark and stormy night.",
        "email": "ada@example.invalid",
        "birthdate": "2030-02-28",
        "integer": 7,
        "number": 3.14,
        "untitledSingleSelectEnum": "Joey",
        "untitledMultipleSelectEnum": ["Bass", "Drums"],
        "titledSingleSelectEnum": "hero-3",
        "titledMultipleSelectEnum": ["fish-2"],
        "legacyTitledEnum": "pet-2",
    }
    assert '"decline"' in declined and '"cancel"' in dismissed and '"accept"' in visited


async def test_a_servers_question_is_not_asked_where_nobody_can_answer():
    with pytest.raises(UnanswerableError, match="nobody can answer"):
        await elicit("sea", Elicit(1, 1, "Which port?"), Frontend.to(None))


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("API_KEY=made-up-value", True),
        ("Authorization: Bearer made-up-value", True),
        ("serve --token made-up-value --quiet", True),
        ("https://example.invalid/?apikey=made-up-value&a=b", True),
        ("postgres://me:made-up-value@localhost/db", True),
        ("KEYSPACE=made-up-value", False),
        ("AUTH_MODE=made-up-value", False),
        ("SSH_KEY=/keys/made-up-value", False),
    ],
)
def test_what_is_taken_for_a_secret(text, found):
    assert likely_secrets(text) == ["made-up-value"] * found


def test_an_argument_that_may_be_null_may_be_left_out():
    schema = {"properties": {"a": {"type": ["string", "null"]}}, "required": ["a"]}
    tool = adapted("sea", ServerTool("t", "", json.dumps(schema), False), ())
    assert tool.schema.parameters["required"] == [] and tool.arguments_for_server({}) == {"a": None}
