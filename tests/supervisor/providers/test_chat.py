import contextlib
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bosun.protocol.conversation import Thinking, Usage
from bosun.supervisor.providers.chat import ChatDecoder
from bosun.supervisor.providers.errors import ProviderError


def decode(*deltas, finish="stop", then=()):
    decoder = ChatDecoder()
    for chunk in [
        *({"choices": [{"delta": d}]} for d in deltas),
        {"choices": [{"finish_reason": finish}]},
        *then,
    ]:
        decoder.feed(json.dumps(chunk))
    return decoder.finish()


def piece(arguments, name=None, **fields):
    return {"tool_calls": [{"function": {"name": name, "arguments": arguments}, **fields}]}


@pytest.mark.parametrize(
    "deltas",
    [
        [
            piece("1", "a", index=1, id="x"),
            piece("3", "b", index=2, id="y"),
            piece("2", index=1),
            piece("4", index=2),
        ],
        [piece("12", "a", id="x"), piece("34", "b", id="y")],
        [piece("1", "a", id=""), piece("2"), piece("34", "b", id="")],
        [piece("12", "a", index=0, id="x"), piece("34", "b", index=0, id="y")],
        [
            piece("1", "a", index=0, id="x"),
            piece("2", "a", index=0, id="x"),
            piece("34", "b", index=1, id="y"),
        ],
    ],
    ids=["interleaved from 1", "no index", "no index or id", "always index 0", "name repeated"],
)
def test_calls_are_assembled_however_they_are_keyed(deltas):
    assert [(call.name, call.arguments) for call in decode(*deltas).calls] == [("a", "12"), ("b", "34")]


def test_only_the_last_call_is_cut_by_the_output_limit():
    reply = decode(piece("{}", "a", index=0), piece('{"x', "b", index=1), finish="length")
    assert [call.is_cut for call in reply.calls] == [False, True]


def test_usage_after_the_finish_counts_once():
    usage = {"prompt_tokens": 90, "completion_tokens": 5, "prompt_tokens_details": {"cached_tokens": 80}}
    later = [
        {"choices": [{"finish_reason": None}], "x_groq": {"usage": usage}},
        {"choices": [], "usage": usage},
    ]
    assert decode({"content": "hi"}, then=later).usage == Usage(90, 5, 80)


def test_a_character_split_between_chunks_is_whole_in_the_reply():
    assert decode({"content": "\ud83d"}, {"content": "\ude00"}).text == "😀"


def test_reasoning_details_are_merged_for_replay():
    first = {"reasoning": "a", "reasoning_details": [{"type": "t", "index": 0, "text": "a", "signature": ""}]}
    second = {
        "reasoning": "b",
        "reasoning_details": [{"type": "t", "index": 0, "text": "b", "signature": "s"}],
    }
    details = [{"type": "t", "index": 0, "text": "ab", "signature": "s"}]
    assert decode(first, second).parts == (Thinking("ab", {"reasoning_details": details}),)


def test_a_stream_without_a_finish_or_with_an_error_is_no_answer():
    with pytest.raises(ProviderError, match="ended before"):
        decode({"content": "half"}, finish=None)
    with pytest.raises(ProviderError, match="out of credit"):
        decode({"content": "half"}, then=[{"error": {"message": "out of credit"}}])


field_names = st.sampled_from(
    ["choices", "delta", "tool_calls", "function", "index", "content", "usage", "error"]
)
values = st.recursive(
    st.none() | st.integers() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(field_names, inner, max_size=3),
)


@given(values)
def test_any_json_is_taken_or_refused_as_a_provider_error(value):
    with contextlib.suppress(ProviderError):
        assert isinstance(ChatDecoder().feed(json.dumps(value)), list)
