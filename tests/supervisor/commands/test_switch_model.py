import json

import pytest

from bosun.protocol.events import Error, Notice, Question, SessionStarted
from bosun.protocol.interaction import Status, Table
from bosun.protocol.requests import Prompt
from support.model import calls, refuses, says
from support.project import KEY

NEW = "sk-made-up-new-0123456789"

pytestmark = pytest.mark.usefixtures("no_servers")


def test_another_server_gets_the_conversation_but_not_the_key(project, model, other_model, front_end):
    ui = front_end(permission="auto")
    model.script(calls("scratchpad", text="a note"), says("ok", thinking="hm"))
    ui.ask()
    assert ui.command(f"/model {other_model.url} test-model", "") == "success" and not other_model.requests
    ui.ask()
    assert other_model.results == model.results != []
    assert project.saved["base_url"] == other_model.url
    assert "Unset CUSTOM_API_KEY" in ui.seen(Notice)[0].message
    other_model.models = ["theirs"]
    ui.command("/local")
    assert ("", "theirs") in ui.seen(Table)[0].rows
    assert not any(seen.key for seen in other_model.requests + other_model.lookups)


def test_each_provider_keeps_its_last_address(project, model, other_model, no_servers, front_end):
    project.configure(endpoints=no_servers | {"llamacpp": other_model.url})
    ui = front_end()
    ui.command("/model llamacpp", "")
    assert project.bosun("run", "--provider", "custom", "go").code == 0 and len(model.requests) == 1
    ui.command("/model", "custom", "")
    ui.ask()
    assert model.requests[1].key == KEY and not other_model.requests


def test_model_and_effort_reach_the_server_and_outlast_new_even_against_a_flag(project, model, front_end):
    model.models = ["a", "openai/gpt-oss-120b"]
    prices = {name: {"input": 1, "output": 1} for name in model.models}  # It spares looking them up.
    project.configure(provider="openrouter", prices=prices, temperature=0.25, max_tokens=777)
    ui = front_end(model="a", reasoning_effort="low")
    ui.command("/model openai/gpt-oss-120b")
    assert ui.seen(Status)[-1].model == "openai/gpt-oss-120b"
    assert [ui.command(f"/effort {level}") for level in ("lots", "high")] == ["misused", "success"]
    ui.ask()
    sent = model.requests[-1].json
    assert (sent["reasoning"]["effort"], sent["temperature"], sent["max_tokens"]) == ("high", 0.25, 777)
    assert project.saved["reasoning_effort"] == "high"
    ui.command("/effort default")
    ui.command("/new")
    assert ui.next(SessionStarted).model == "openai/gpt-oss-120b"
    ui.ask()
    assert "reasoning_effort" not in project.saved and "reasoning" not in model.requests[-1].json


def test_a_switch_that_fails_is_misspelt_or_is_dismissed_saves_nothing(project, front_end):
    before, ui = project.saved, front_end()
    attempts = {"/model lmstudio m": [], "/model a b": [], "/model": [None], "/model groq": [None]}
    for line, answers in attempts.items():
        ui.events.clear()
        ui.command(line, *answers)
        assert bool(ui.seen(Error)) == (not answers), line
        assert ui.ask().outcome == "success" and project.saved == before, line
    ui.command("/model test-modle")
    assert "Did you mean test-model?" in ui.seen(Notice)[-1].message and project.saved == before


def test_a_rejected_key_is_marked_and_login_replaces_it(project, model, front_end):
    model.key = NEW
    ui = front_end()
    assert ui.ask().outcome == "failed"
    ui.send(Prompt("/model"))
    [picker] = ui.type(None)
    assert picker.options[0].detail.startswith("key rejected")
    assert KEY not in (project.state / "key-checks.json").read_text()
    ui.send(Prompt("/login"))
    assert ui.type(NEW)[0].kind == "secret" and "CUSTOM_API_KEY is set" in ui.next(Notice).message
    assert ui.ask().outcome == "success" and len(ui.seen(Question)) == 2


def test_login_reads_a_pipe_and_keeps_the_old_key_until_the_new_one_works(project, model):
    del project.env["CUSTOM_API_KEY"]
    model.key = NEW
    assert project.bosun("login", piped=f"\ufeff{NEW}\r\n".encode()).code == 0
    assert project.bosun("login", piped=KEY.encode()).code == 1
    assert project.bosun("login", piped=b"not a key").code == 2 and len(model.requests) == 2
    assert project.bosun("run", "go").code == 0


def test_local_lists_servers_and_files(project, front_end):
    project.write(project.home / ".lmstudio/models/maker/repo/small.gguf")
    ui = front_end()
    ui.command("/local")
    servers, files = ui.seen(Table)
    assert ("", "test-model") in servers.rows and "not running" in dict(servers.rows)["ollama"]
    assert files.rows[0][1].endswith("small.gguf")


def test_a_projects_address_never_becomes_the_users_own(project, other_model, front_end):
    project.write(".bosun/settings.json", json.dumps({"base_url": other_model.url}))
    before, ui = project.saved, front_end(waits=False)
    ui.type("y")
    assert ui.command("/model test-model") == "success"
    assert "not saved" in ui.seen(Notice)[-1].message and project.saved == before
    project.bosun("init", piped=b"custom\n\n")
    assert project.saved["base_url"] == before["base_url"]


def test_an_address_for_one_run_is_not_saved_with_a_model(project, other_model, front_end):
    before = project.saved
    assert front_end(base_url=other_model.url).command("/model test-model") == "success"
    assert project.saved == before


def test_a_new_address_for_init_does_not_get_the_saved_providers_key(project, model, other_model):
    project.configure(provider="anthropic", base_url=model.root, permission="ask")
    project.env = {**project.env, "ANTHROPIC_API_KEY": NEW, "CUSTOM_API_KEY": ""}
    assert project.bosun("init", "--base-url", other_model.url, "--model", "m").code == 0
    assert [seen.key for seen in other_model.requests] == [""] and project.saved["provider"] == "custom"


def test_only_a_401_marks_a_key_and_only_until_it_works_again(project):
    for status, code in ((403, 0), (401, 1)):
        assert project.task(refuses(status, "No access")).code == 1
        assert project.bosun("doctor").code == code, status
    assert project.task().code == 0 and project.bosun("doctor").code == 0


def test_a_key_or_a_password_typed_in_the_wrong_place_is_not_kept(project, model, front_end):
    project.configure(base_url=model.url.replace("//", f"//me:{NEW[::-1]}@"))
    ui = front_end()
    ui.ask()
    assert ui.command(f"/login {NEW}") == "misused"
    files = [path.read_text() for path in project.state.rglob("*.jsonl")]
    kept = "".join([*files, repr(ui.events), project.bosun("providers", "--json").out])
    assert NEW not in kept and NEW[::-1] not in kept


def test_a_server_that_is_loading_is_waited_for_before_it_lists_its_model(project, model):
    project.configure(provider="llamacpp", model=None)
    look_up = model.look_up
    model.look_up = lambda seen: (setattr(model, "look_up", look_up), refuses(503, "Loading model"))[1]
    done = project.bosun("run", "go")
    assert done.code == 0 and "is loading" in done.err


@pytest.mark.parametrize(
    "flag", ["--base-url=http://a]b@127.0.0.1:1/v1", "--model=\udcff", "--provider=olama"]
)
def test_a_flag_that_cannot_be_meant_is_refused(project, flag):
    assert project.bosun("run", flag, "go").code == 2
