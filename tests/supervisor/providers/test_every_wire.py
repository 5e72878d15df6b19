"""What holds whichever wire is spoken."""

import contextlib
import itertools
import json

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bosun.protocol.conversation import Assistant, Text, Thinking, ToolCall, ToolResult, Usage, User
from bosun.protocol.events import TextDelta, ThinkingDelta
from bosun.supervisor.providers.errors import ModelError, ProviderError
from bosun.supervisor.providers.lookup import describe_model, list_models
from bosun.supervisor.providers.model import StreamListener, wire_named
from support.model import Seen, Tokens, Turn, calls, history_fault, refuses, says
from support.model_wires import WIRES

ASK = User((Text("go"),))
PROVIDERS = {"anthropic": "anthropic", "responses": "openai", "chat": "custom", "ollama": "ollama"}
every_wire = pytest.mark.parametrize("path", WIRES)


async def test_a_reply_is_streamed_and_then_whole(model, connect, asking, heard, provider):
    turn = says("Two things, \u2028then 😀.", thinking="Hm.", usage=Tokens(900, 30, 700, 100))
    model.key = "the key"
    model.script(turn + calls("look", at="a") + calls("look"))
    async with connect(provider, key="the key") as asked:
        reply = await asked.ask(asking(), heard.listener)
    assert heard.deltas[0] == ThinkingDelta("Hm.")
    assert "".join(delta.text for delta in heard.deltas[1:]) == reply.text == turn.text
    assert [json.loads(call.arguments) for call in reply.calls] == [{"at": "a"}, {}]
    assert reply.usage == (Usage(900, 30) if provider == "ollama" else Usage(900, 30, 700, 100))


async def test_one_conversation_passes_between_any_two_wires(model, connect, asking):
    history = [ASK]
    model.otherwise = says("Looking.", thinking="Private.") + calls("look", at="a") + calls("look", at="b")
    for provider in itertools.chain(*itertools.permutations(PROVIDERS.values(), 2)):
        async with connect(provider) as asked:
            reply = await asked.ask(asking(*history, effort="low", cache_key="one"))
        own = sum(isinstance(one, Assistant) and one.origin == reply.origin for one in history)
        assert model.requests[-1].text.count("Private.") == own
        assert model.results == [one.content for one in history if isinstance(one, ToolResult)]
        history += [reply, *(ToolResult(call.id, f"saw {call.id}") for call in reply.calls)]


async def test_temperature_and_the_output_limit_are_sent(model, connect, asking, provider):
    async with connect(provider) as asked:
        await asked.ask(asking(temperature=0, max_tokens=777))
    fields = model.requests[0].json.get("options", model.requests[0].json)
    assert fields["temperature"] == 0 and 777 in fields.values()


async def test_an_overflow_is_known_as_one(model, connect, asking, provider):
    model.limit = 20
    async with connect(provider) as asked:
        with pytest.raises(ModelError) as caught:
            await asked.ask(asking())
    sizes = (None, None) if provider == "ollama" else (20, model.requests[0].tokens)
    assert (caught.value.kind, caught.value.window, caught.value.size) == ("overflow", *sizes)


async def test_models_are_listed_and_described(model, connect, provider):
    model.models, model.window, model.key = ["other", "an-embedder", "test-model"], 12_345, "the key"
    async with connect(provider, key="the key") as asked:
        assert [info.name for info in await list_models(asked)] == ["other", "test-model"]
        assert (await describe_model(asked)).window == 12_345


@pytest.mark.parametrize(
    ("provider", "name", "words", "before", "after"),
    [
        ("ollama", "tiny", '"tiny" does not support thinking', '"think"', ""),
        ("openai", "tiny", '"tiny" does not support thinking', '"reasoning"', ""),
        ("openai", "gpt-5.5", "You must be verified to generate reasoning summaries", '"summary"', '"xhigh"'),
        (
            "anthropic",
            "claude-x",
            "Effort 'xhigh' is unknown. Supported levels: low, high",
            "xhigh",
            '"high"',
        ),
        (
            "anthropic",
            "claude-x",
            "adaptive thinking is not supported on this model",
            "adaptive",
            "budget_tokens",
        ),
        ("anthropic", "claude-x", "max_tokens: 64000 > 8192, which is the maximum", "64000", "8192"),
        ("custom", "tiny", "Unsupported parameter: 'temperature'", "temperature", ""),
    ],
)
async def test_a_refused_wish_is_given_up_once_and_for_all(
    model, connect, asking, provider, name, words, before, after
):
    model.otherwise = lambda seen: refuses(400, words) if before in seen.text else says("Fine.")
    async with connect(provider, name) as asked:
        for _ in range(2):
            assert (await asked.ask(asking(effort="xhigh", temperature=0.5))).text == "Fine."
    assert len(model.requests) == 3 and after in model.requests[-1].text


@pytest.mark.parametrize(
    ("provider", "words"),
    [
        ("anthropic", "The thinking block is bound to a different conversation"),
        ("openai", "The encrypted content for item rs_1 could not be verified."),
    ],
)
async def test_thinking_that_the_server_disowns_is_left_out(model, connect, asking, provider, words):
    model.script(says("One.", thinking="Private."), refuses(400, words), says("Two."))
    async with connect(provider) as asked:
        first = await asked.ask(asking())
        assert (await asked.ask(asking(ASK, first, ASK))).text == "Two."
    assert ["Private." in seen.text for seen in model.requests] == [False, True, False]
    assert "One." in model.requests[-1].text


words = st.text(max_size=20)
arguments = st.dictionaries(words, words | st.integers(), max_size=2).map(json.dumps)
turns = st.builds(
    Turn,
    text=words.filter(lambda text: "<" not in text),
    thinking=words,
    calls=st.lists(st.tuples(st.just("look"), arguments), max_size=3).map(tuple),
)


def payloads(path, turn):
    start, end = WIRES[path].stream(turn, Tokens())
    return [
        [chunk.decode().split("\n")[-3 if b"\n\n" in chunk else 0].removeprefix("data: ") for chunk in chunks]
        for chunks in (start, end)
    ]


@every_wire
@settings(max_examples=25)
@given(turns)
def test_any_turn_is_decoded_and_is_no_answer_until_it_ends(path, turn):
    decoder, (start, end) = wire_named(WIRES[path].name).decoder(), payloads(path, turn)
    shown = []
    for payload in start:
        shown += decoder.feed(payload)
        with pytest.raises(ProviderError, match="ended before"):
            decoder.finish()
    shown += [delta for payload in end for delta in decoder.feed(payload)]
    reply = decoder.finish()
    assert decoder.is_done and reply.text == turn.text
    assert "".join(delta.text for delta in shown if isinstance(delta, TextDelta)).strip() == turn.text.strip()
    assert "".join(part.text for part in reply.parts if isinstance(part, Thinking)) == turn.thinking
    assert [json.loads(call.arguments) for call in reply.calls] == [
        json.loads(text) for _, text in turn.calls
    ]


def places(value):
    for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
        yield value, key
        if isinstance(inner, dict | list):
            yield from places(inner)


@every_wire
def test_an_odd_value_in_any_field_gives_a_provider_error_or_a_reply_that_can_be_kept(path, body):
    name, turn = WIRES[path].name, says("Hi.", thinking="Hm.") + calls("look", at="a")
    events = [json.loads(one) for one in itertools.chain(*payloads(path, turn)) if one != "[DONE]"]
    for holder, key in list(places(events)):
        sound = holder[key]
        for holder[key] in (None, True, -1, 10**30, 0.5, "", "\ud83d", [], [None], {}, {"a": "\ud83d"}):
            decoder = wire_named(name).decoder()
            with contextlib.suppress(ProviderError):
                shown = [delta for event in events for delta in decoder.feed(json.dumps(event))]
                reply = decoder.finish()
                assert msgspec.msgpack.encode([shown, reply])
                results = [ToolResult(call.id, "ok") for call in reply.calls]
                assert body(PROVIDERS[name], "any", ASK, reply, *results, ASK)
        holder[key] = sound


parts = st.one_of(
    st.builds(Text, st.sampled_from(["", " ", "hi"])),
    st.builds(Thinking, st.just("Private."), st.sampled_from([None, {"signature": "s"}, {"thinking": None}])),
    st.builds(
        ToolCall,
        st.sampled_from(["", "same", "functions.add:0", "x" * 70]),
        st.sampled_from(["", "look", "a.b c"]),
        st.sampled_from(["", "{}", "[]", '{"a', '{"a": "\\ud83d"}']),
        st.just({"id": "Private."}),
    ),
)


@every_wire
@settings(max_examples=25)
@given(st.lists(st.lists(parts, max_size=4), max_size=4))
def test_any_foreign_history_becomes_a_valid_request(body, path, replies):
    history = [ASK]
    for reply in (Assistant(tuple(one), origin="elsewhere") for one in replies):
        history += [reply, *([ToolResult(call.id, "") for call in reply.calls] or [User((Text(" "),))])]
    sent = json.dumps(body(PROVIDERS[WIRES[path].name], "any", *history, cache_key="one"))
    assert history_fault(Seen(path, {}, sent.encode(), 0, 0).messages) is None and "Private." not in sent


@pytest.mark.parametrize("reason", ["insufficient_system_resource", "aborted", "error"])
async def test_an_unknown_finish_reason_is_a_cut_reply_that_is_counted(
    model, connect, asking, provider, reason
):
    model.script(says("I will now fix the bu", stop=reason))
    counted = []
    async with connect(provider) as asked:
        with pytest.raises(ModelError, match=reason) as caught:
            await asked.ask(asking(), StreamListener(cut=lambda usage, _: counted.append(usage)))
    assert caught.value.kind == "cut" and counted == [Usage(500, 20)]


@pytest.mark.parametrize(
    ("reason", "stop"),
    [
        ("eos", "end"),
        ("stop_sequence", "end"),
        ("STOP", "end"),
        ("model_length", "length"),
        ("content_filter: RECITATION", "refusal"),
    ],
)
async def test_the_finish_reasons_of_compatible_servers_are_known(
    model, connect, asking, provider, reason, stop
):
    model.script(says("Words.", stop=reason))
    async with connect(provider) as asked:
        assert (await asked.ask(asking())).stop == stop


async def test_the_text_and_calls_of_a_broken_stream_are_counted(model, connect, asking, provider):
    model.script(says("x" * 300, breaks_off=True) + calls("look", at="y" * 700), refuses(429, "Slow down"))
    counted = []
    async with connect(provider) as asked:
        for _ in range(2):
            with pytest.raises(ModelError):
                await asked.ask(
                    asking(), StreamListener(cut=lambda usage, chars: counted.append((usage.output, chars)))
                )
    assert counted == [(0, 1010)]
