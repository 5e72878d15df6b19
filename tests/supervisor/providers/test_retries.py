"""Waits and limits. The server is in the process here, so that the clock can jump."""

import signal
import time
from email.utils import formatdate

import httpx
import pytest
import trio

from bosun.supervisor.providers.base import Endpoint
from bosun.supervisor.providers.errors import ModelError
from bosun.supervisor.providers.model import Model, StreamListener
from support.model import Seen, Tokens, Turn, refuses, says
from support.model_wires import event

# httpx has no way to close its nested generators when a stream is left early. trio closes them, and says so.
pytestmark = pytest.mark.filterwarnings("ignore:Async generator .* was garbage collected:ResourceWarning")

FIRST_BYTE_S, IDLE_S = 900, 60
WHOLE = says("An answer that comes in several pieces.")
BUSY = refuses(503, "busy")


class Server:
    """Gives its turns in order, and the last one for ever. `pause` comes before each chunk."""

    def __init__(self, request, listener):
        self._request, self._listener = request, listener
        self.arrivals, self.delay_s = [], 0

    async def answer(self, *turns, provider="custom", max_retries=3, listener=None):
        self._turns = turns
        async with httpx.AsyncClient(transport=httpx.MockTransport(self._serve)) as client:
            endpoint = Endpoint(provider, "test-model", "http://127.0.0.1/v1", "THE_KEY")
            model = Model(endpoint, client, FIRST_BYTE_S, IDLE_S, max_retries)
            return await model.ask(self._request, listener or self._listener)

    async def failure(self, *turns, **options):
        with pytest.raises(ModelError) as caught:
            await self.answer(*turns, **options)
        return caught.value

    def _serve(self, request):
        turn = self._turns[min(len(self.arrivals), len(self._turns) - 1)]
        self.arrivals.append(trio.current_time())
        wire = Seen(request.url.path, {}, b"", 0, 0).wire
        start, end = wire.stream(turn, Tokens()) if turn.body is None else ([turn.body], [])

        async def chunks():
            await trio.sleep(self.delay_s)
            for chunk in start if turn.breaks_off else start + end:
                yield chunk
                await trio.sleep(turn.pause)

        headers = {"content-type": wire.content_type, **turn.headers}
        return httpx.Response(turn.status, headers=headers, content=chunks())


@pytest.fixture
def server(asking, heard):
    return Server(asking(), heard.listener)


@pytest.mark.parametrize("status", [408, 409, 429, 500, 502, 503, 529])
async def test_a_busy_server_is_asked_again_and_the_wait_is_shown(autojump_clock, server, heard, status):
    assert (await server.answer(refuses(status, "its words"), WHOLE)).text == WHOLE.text
    [shown] = heard.retries
    assert "its words" in shown.reason and server.arrivals == [0, pytest.approx(shown.seconds)]
    assert ("failed" if status in (500, 502) else "is busy") in shown.reason


async def test_waits_grow_with_jitter_until_the_retries_are_spent(autojump_clock, server, heard):
    assert (await server.failure(BUSY, max_retries=6)).kind == "busy"
    shares = [
        retry.seconds / most for retry, most in zip(heard.retries, (0.5, 2, 8, 30, 30, 30), strict=True)
    ]
    assert all(0.75 <= share <= 1 for share in shares) and len(set(shares)) > 1


@pytest.mark.parametrize(
    ("turn", "tries"),
    [(refuses(529, "overloaded"), 21), (refuses(500, "oops"), 4), (says("Ha", breaks_off=True), 4)],
)
async def test_by_default_only_an_outage_is_waited_out(autojump_clock, server, turn, tries):
    await server.failure(turn, max_retries=None)
    assert len(server.arrivals) == tries and (server.arrivals[-1] > 360) == (tries > 4)


@pytest.mark.parametrize(
    ("words", "headers", "seconds"),
    [
        ("busy", {"retry-after": "17.5"}, 17.5),
        ("busy", {"retry-after": "1", "retry-after-ms": "9000"}, 9),
        ("Please try again in 1m3.5s.", {}, 63.5),
        ("busy", {"retry-after": formatdate(0, usegmt=True)}, 0),
        ("busy", {"retry-after": "nan"}, 0.375),
    ],
)
async def test_the_wait_is_the_one_that_the_server_asks_for(autojump_clock, server, words, headers, seconds):
    await server.answer(refuses(429, words, **headers), WHOLE)
    assert seconds <= server.arrivals[1] <= seconds + 1


async def test_a_date_to_come_back_at_is_kept(autojump_clock, server, monkeypatch):
    monkeypatch.setattr(time, "time", lambda: 1_000_000)
    await server.answer(refuses(429, "busy", **{"retry-after": formatdate(1_000_040, usegmt=True)}), WHOLE)
    assert 40 <= server.arrivals[1] <= 41


@pytest.mark.parametrize(
    ("turn", "kind"),
    [
        (refuses(401, "revoked"), "key"),
        (refuses(402, "pay"), "quota"),
        (refuses(429, "insufficient_quota"), "quota"),
        (refuses(400, "Your credit balance is too low"), "quota"),
        (refuses(404, "none such"), "not_found"),
        (refuses(500, "Failed to parse tool call arguments as JSON"), "refused"),
        (refuses(500, "busy", **{"x-should-retry": "false"}), "busy"),
        (refuses(429, "busy", **{"retry-after": "3600"}), "busy"),
    ],
)
async def test_what_waiting_cannot_mend_is_not_sent_again(autojump_clock, server, turn, kind):
    assert (await server.failure(turn)).kind == kind and len(server.arrivals) == 1


async def test_a_model_that_is_loading_gets_two_minutes(autojump_clock, server):
    assert (await server.failure(refuses(503, "Loading model"))).kind == "loading"
    assert 110 < server.arrivals[-1] <= 120


async def test_what_a_cut_stream_showed_is_void(autojump_clock, server, heard, provider):
    reply = await server.answer(says("Half of it", breaks_off=True), WHOLE, provider=provider)
    assert (
        len(heard.retries) == 1 and "".join(delta.text for delta in heard.deltas) == reply.text == WHOLE.text
    )


@pytest.mark.parametrize(("code", "requests"), [("server_error", 4), ("insufficient_quota", 1)])
async def test_an_error_inside_a_200_is_judged_like_any_other(
    autojump_clock, server, provider, code, requests
):
    chunk = event("error", error={"code": code, "message": "its words"})
    turn = Turn(body=chunk.partition(b"data: ")[2] if provider == "ollama" else chunk)
    assert "its words" in str(await server.failure(turn, provider=provider))
    assert len(server.arrivals) == requests


async def test_a_slow_start_and_a_slow_stream_are_each_within_their_own_limit(
    autojump_clock, server, provider
):
    server.delay_s = FIRST_BYTE_S - 1
    reply = await server.answer(says("word " * 50, pause=IDLE_S - 1), provider=provider, max_retries=0)
    assert reply.text == "word " * 50 and trio.current_time() > 2 * FIRST_BYTE_S


async def test_a_reply_that_never_begins_is_not_asked_for_again(autojump_clock, server):
    server.delay_s = FIRST_BYTE_S + 1
    assert "first_byte_timeout_secs" in str(await server.failure(WHOLE))
    assert trio.current_time() == FIRST_BYTE_S


async def test_a_reply_that_falls_silent_is_asked_for_again(autojump_clock, server, provider):
    error = await server.failure(says(WHOLE.text, pause=IDLE_S + 1), provider=provider, max_retries=1)
    assert "idle_timeout_secs" in str(error) and len(server.arrivals) == 2


async def test_a_slow_front_end_is_not_a_silent_server(autojump_clock, server):
    async def dawdle(_):
        await trio.sleep(FIRST_BYTE_S + 1)

    assert (
        await server.answer(WHOLE, listener=StreamListener(delta=dawdle), max_retries=0)
    ).text == WHOLE.text


def test_a_wait_is_shown_and_can_be_stopped(project):
    project.model.script(refuses(429, "slow down", **{"retry-after": "100"}))
    process = project.start("run", "go")
    assert any(b"slow down" in line for line in process.stderr)
    process.send_signal(signal.SIGINT)
    assert project.wait(process).code == 130 and len(project.model.requests) == 1
