import json

import pytest

from bosun.protocol.events import Error, Notice, Question, SessionStarted
from bosun.protocol.interaction import Status, Table
from bosun.protocol.requests import Prompt
from support.model import refuses, runs, says
from support.project import KEY

NEW = "sk-made-up-new-0123456789"

pytestmark = pytest.mark.usefixtures("no_servers")


def test_another_server_gets_the_conversation_but_not_the_key(project, model, other_model, front_end):
    ui = front_end(permission="auto")
    model.script(runs("echo first"), says("ok", thinking="hm"))
    ui.ask()
    assert ui.command(f"/model {other_model.url} test-model", "") == "success" and not other_model.requests
    ui.ask()
    assert other_model.results == ["first"] and not any(
        s.key for s in other_model.requests + other_model.lookups
    )
    assert (
        project.saved["base_url"] == other_model.url and "Unset CUSTOM_API_KEY" in ui.seen(Notice)[0].message
    )


def test_each_provider_keeps_its_last_address(project, model, other_model, no_servers, front_end):
    project.configure(endpoints=no_servers | {"llamacpp": other_model.url})
    ui = front_end()
    ui.command("/model llamacpp", "")
    assert project.bosun("run", "--provider", "custom", "go").code == 0 and len(model.requests) == 1
    ui.command("/model", "custom", "")
    ui.ask()
    assert model.requests[1].key == KEY and not other_model.requests


def test_a_switch_outlasts_new_even_against_a_flag(model, front_end):
    model.models = ["a", "b"]
    ui = front_end(model="a")
    ui.command("/model b")
    assert ui.seen(Status)[-1].model == "b"
    ui.command("/new")
    assert ui.next(SessionStarted).model == "b"


def test_a_slip_in_a_name_is_not_saved(project, front_end):
    ui = front_end()
    ui.command("/model test-modle")
    assert (
        "Did you mean test-model?" in ui.seen(Notice)[-1].message and project.saved["model"] == "test-model"
    )


@pytest.mark.parametrize(
    ("line", "answers"),
    [("/model lmstudio m", []), ("/model a b", []), ("/model", [None]), ("/model groq", [None])],
)
def test_a_switch_that_fails_or_is_dismissed_changes_nothing(project, model, front_end, line, answers):
    before, ui = project.saved, front_end()
    ui.command(line, *answers)
    assert bool(ui.seen(Error)) == (not answers)
    assert ui.ask().outcome == "success" and project.saved == before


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


def test_effort_and_sampling_reach_the_model(project, model, front_end):
    project.configure(provider="openrouter", model="openai/gpt-oss-120b", temperature=0.25, max_tokens=777)
    ui = front_end()
    assert [ui.command(f"/effort {level}") for level in ("lots", "high")] == ["misused", "success"]
    ui.ask()
    sent = model.requests[0].json
    assert (sent["reasoning"]["effort"], sent["temperature"], sent["max_tokens"]) == ("high", 0.25, 777)
    assert project.saved["reasoning_effort"] == "high"
    ui.command("/effort default")
    assert "reasoning_effort" not in project.saved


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


@pytest.mark.parametrize("status", [401, 403])
def test_a_key_that_works_again_is_no_longer_marked(project, model, status):
    assert project.task(refuses(status, "No access")).code == 1
    assert project.bosun("doctor").code == (status == 401)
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


def test_local_lists_the_server_that_was_switched_to(other_model, front_end):
    other_model.models = ["theirs"]
    ui = front_end()
    ui.command(f"/model {other_model.url} theirs", "")
    ui.command("/local")
    assert ("", "theirs") in ui.seen(Table)[0].rows


def test_an_effort_that_was_reset_stays_so_after_new(project, model, front_end):
    project.configure(provider="openrouter", model="openai/gpt-oss-120b")
    ui = front_end(reasoning_effort="high")
    ui.command("/effort default")
    ui.command("/new")
    ui.ask()
    assert "reasoning" not in model.requests[0].json
