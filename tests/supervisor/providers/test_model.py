import threading

import pytest

from bosun.supervisor.providers.errors import ModelError
from support.model import Turn, refuses, says


@pytest.mark.parametrize(
    ("turn", "advice"),
    [
        (refuses(401, "server's own words"), "CUSTOM_API_KEY"),
        (refuses(404, "server's own words"), "does not know the model test-model"),
        (refuses(400, "server's own words"), "refused the request"),
        (Turn(body=b"<p>server's own words", headers={"content-type": "text/html"}), "Check base_url"),
    ],
)
async def test_an_error_says_what_to_do_above_the_servers_words(model, connect, asking, turn, advice):
    model.script(turn)
    async with connect(key="the key") as asked:
        with pytest.raises(ModelError) as caught:
            await asked.ask(asking())
    first, second = str(caught.value).split("\n")
    assert advice in first and "server's own words" in second


def test_a_stream_of_something_else_fails_the_run_with_that_advice(project):
    run = project.task(Turn(body=b"data: server's own words\n\n"))
    first, second = run.events("error")[0]["message"].split("\n")
    assert "Check base_url" in first and "server's own words" in second
    assert (run.code, run.result["outcome"]) == (1, "failed")


def test_a_server_that_is_not_there_is_named(project, nowhere):
    run = project.bosun("run", "--base-url", f"{nowhere}/v1", "go")
    assert run.code == 1 and f"Nothing is answering at {nowhere.removeprefix('http://')}" in run.err


def test_a_stream_that_breaks_off_is_not_an_answer(project):
    project.model.script(says("Half of an answer", breaks_off=True), says("Whole."))
    run = project.bosun("run", "go")
    assert (run.code, run.out) == (0, "Whole.\n") and "(the connection closed)" in run.err


async def test_a_line_separator_inside_the_json_does_not_split_an_event(model, connect, asking):
    body = 'data: {"choices":[{"delta":{"content":"a\u2028b"},"finish_reason":"stop"}]}\r\n\r\n'
    model.script(Turn(body=f": comment\n\n{body}".encode()))
    async with connect() as asked:
        assert (await asked.ask(asking())).text == "a\u2028b"


def test_a_loopback_address_is_reached_past_any_proxy_with_its_query_at_the_end(project, model):
    project.env |= {"ALL_PROXY": "nonsense://", "HTTP_PROXY": "socks4://proxy.invalid", "NO_PROXY": "[::1"}
    assert project.task(flags=["--base-url", f"{model.url}?api-version=1"]).code == 0
    assert model.requests[0].path == "/v1/chat/completions?api-version=1"


@pytest.mark.parametrize("ending", [{"hold": threading.Event()}, {"breaks_off": True}, {}])
async def test_a_reply_is_whole_at_done_whatever_the_connection_does(model, connect, asking, ending):
    body = b'data: {"choices": [{"delta": {"content": "whole"}}]}\n\ndata: [DONE]\n\n'
    model.script(Turn(body=body, **ending))
    async with connect() as asked:
        assert (await asked.ask(asking())).text == "whole"
