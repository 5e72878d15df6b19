import socket
import threading

import pytest

from support.model import Turn, refuses, says


@pytest.mark.parametrize(
    ("turn", "advice"),
    [
        (refuses(401, "server's own words"), "CUSTOM_API_KEY"),
        (refuses(404, "server's own words"), "does not know the model test-model"),
        (refuses(400, "server's own words"), "refused the request"),
        (Turn(body=b"<p>server's own words", headers={"content-type": "text/html"}), "Check base_url"),
        (Turn(body=b"data: server's own words\n\n"), "Check base_url"),
    ],
)
def test_an_error_says_what_to_do_above_the_servers_words(project, turn, advice):
    run = project.task(turn)
    first, second = run.events("error")[0]["message"].split("\n")
    assert advice in first and "server's own words" in second
    assert (run.code, run.result["outcome"]) == (1, "failed")


def test_a_server_that_is_not_there_is_named(project):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unused.getsockname()[1]}"
        run = project.bosun("run", "--base-url", f"http://{address}/v1", "go")
    assert run.code == 1 and f"Nothing is answering at {address}" in run.err


def test_a_stream_that_breaks_off_is_not_an_answer(project):
    project.model.script(says("Half of an answer", breaks_off=True), says("Whole."))
    run = project.bosun("run", "go")
    assert (run.code, run.out) == (0, "Whole.\n")


def test_a_line_separator_inside_the_json_does_not_split_an_event(project):
    body = 'data: {"choices":[{"delta":{"content":"a\u2028b"},"finish_reason":"stop"}]}\r\n\r\n'
    assert project.task(Turn(body=f": comment\n\n{body}".encode())).result["answer"] == "a\u2028b"


def test_loopback_is_reached_whatever_the_proxy_variables_say(project):
    project.env |= {"ALL_PROXY": "nonsense://", "HTTP_PROXY": "socks4://proxy.invalid", "NO_PROXY": "[::1"}
    assert project.task().code == 0


@pytest.mark.parametrize("ending", [{"hold": threading.Event()}, {"breaks_off": True}, {}])
def test_a_reply_is_whole_at_done_whatever_the_connection_does(project, ending):
    body = b'data: {"choices": [{"delta": {"content": "whole"}}]}\n\ndata: [DONE]\n\n'
    assert project.task(Turn(body=body, **ending)).result["answer"] == "whole"


def test_a_query_in_the_address_stays_at_its_end(project, model):
    project.task(flags=["--base-url", f"{model.url}?api-version=1"])
    assert model.requests[0].path == "/v1/chat/completions?api-version=1"
