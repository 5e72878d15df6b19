import pytest

from bosun.protocol.events import Notice, Question, Retrying, SessionStarted, StartFailed
from bosun.protocol.interaction import Status
from bosun.protocol.requests import Interrupt
from bosun.supervisor.setup.key_prompt import why_not_a_key
from support.model import Tokens, refuses, says

GOOD, BAD = "sk-made-up-good-0123456789", "sk-made-up-bad-0123456789"


@pytest.fixture(autouse=True)
def new_user(project, no_servers):
    del project.env["CUSTOM_API_KEY"]
    project.configure(provider=None, model=None, base_url=None, context_tokens=None, permission="ask")


def test_the_first_start_finds_a_server_and_recommends_sandboxed(
    project, model, no_servers, front_end, bubblewrap
):
    project.configure(endpoints=no_servers | {"lmstudio": model.url}, permission=None)
    project.env["GROQ_API_KEY"] = GOOD
    model.models = ["text-embedding-x", "small", "large"]
    ui = front_end(waits=False)
    providers, models, ways = ui.type("lm studio", "large", "")
    assert [(one.key, one.detail.split(" at ")[0]) for one in providers.options[:3]] == [
        ("groq", "key in GROQ_API_KEY"),
        ("lmstudio", "2 models"),
        ("anthropic", "needs a key (ANTHROPIC_API_KEY)"),
    ]
    assert [one.key for one in models.options] == ["small", "large"] and "git push" in ways.body
    assert ui.next(SessionStarted).model == "large" and ui.next(Status).permission == "sandboxed"
    assert [request.json["model"] for request in model.requests] == ["large"]
    assert project.bosun("run", "go").code == 0 and project.saved["permission"] == "sandboxed"
    assert not any(seen.key for seen in model.requests + model.lookups)


def test_auto_is_not_offered_where_the_sandbox_falls_short(project, model, landlock):
    project.configure(permission=None)
    done = project.bosun("init", "--base-url", model.url, "--model", "m", piped=b"auto\n")
    assert done.code == 0 and "permission" not in project.saved


def test_a_key_is_saved_only_once_it_is_accepted(project, model, front_end):
    model.key = GOOD
    ui = front_end(waits=False)
    ui.type("another address", "localhost", model.url, "two words", BAD)
    question = ui.next(Question)
    assert question.kind == "secret" and not (project.state / ".env.keys").exists()
    assert any("starts with http://" in one.body for one in ui.seen(Question))
    ui.answer(question, GOOD)
    ui.type("")
    ui.started()
    assert {seen.key for seen in model.lookups} == {BAD, GOOD} and "did not accept" in ui.seen(Notice)[
        0
    ].message
    assert GOOD not in repr(ui.events) and BAD not in repr(ui.events)
    assert project.bosun("run", "go").code == 0


def test_a_model_that_takes_no_tools_is_not_saved(project, model):
    model.models = ["plain", "able"]
    model.script(refuses(400, "plain does not support tools"))
    done = project.bosun("init", "--provider", "llamacpp", "--base-url", model.url, piped=b"plain\nable\n")
    assert done.code == 0 and "cannot call tools" in done.err and project.saved["model"] == "able"


@pytest.mark.parametrize("reply", [refuses(402, "no credit"), says("", usage=Tokens(0, 0))])
def test_init_does_not_finish_without_an_answer(project, model, reply):
    before = project.saved
    model.script(reply)
    assert project.bosun("init", "--base-url", model.url, "--model", "m").code == 1
    assert project.saved == before


@pytest.mark.parametrize("answers", [[None], ["anthropic", "/quit"], ["ollama", None]])
def test_stopping_saves_nothing(project, front_end, answers):
    before = project.saved
    ui = front_end(waits=False)
    ui.type(*answers)
    assert "Nothing was saved" in ui.next(StartFailed).message and project.saved == before


def test_esc_at_a_busy_server_goes_back_and_the_custom_variable_goes_to_no_later_one(
    project, model, other_model, no_servers, front_end
):
    project.configure(endpoints=no_servers | {"lmstudio": model.url})
    project.env["CUSTOM_API_KEY"] = GOOD
    model.script(refuses(429, "busy", **{"retry-after": "50"}))
    ui = front_end(waits=False)
    ui.type("lmstudio", "")
    ui.next(Retrying)
    ui.send(Interrupt())
    ui.type("lmstudio", "")
    assert ui.started().ask().outcome == "success"

    ui.command(f"/model {other_model.url} test-model", "")
    ui.command("/doctor")
    assert other_model.lookups and not any(seen.key for seen in other_model.lookups)
    assert "Unset CUSTOM_API_KEY" in ui.seen(Notice)[-1].message


def test_no_key_is_asked_for_where_it_could_not_be_sent_safely(project, nowhere):
    project.env["http_proxy"] = nowhere  # So that nothing leaves, even if this fails.
    done = project.bosun("login", "--base-url", "http://box.invalid/v1", "--model", "m", piped=GOOD.encode())
    assert done.code == 1 and "ssh -L" in done.err


@pytest.mark.parametrize("answer", ["", "a b", "a\nb", "/model", "12", "OpenAI", "k" * 4097, "sk-é"])
def test_what_cannot_be_a_key_is_refused(answer):
    assert why_not_a_key(answer) and not why_not_a_key(GOOD)


def test_in_the_tui_the_key_is_typed_unseen(project, model, terminal):
    model.key = GOOD
    screen = terminal()
    for question, answer in [
        ("Which provider?", "another"),
        ("Address of", model.url),
        ("Key for", GOOD),
        ("Which model?", ""),
    ]:
        screen.see(question)
        screen.send(answer)
    screen.ready().send("hello")
    screen.see("Done.")
    assert GOOD.encode() not in screen.raw and "…6789" in screen.text
    assert [
        path.name
        for path in project.state.rglob("*")
        if path.is_file() and GOOD.encode() in path.read_bytes()
    ] == [".env.keys"]
