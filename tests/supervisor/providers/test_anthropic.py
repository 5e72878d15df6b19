import pytest

from bosun.protocol.conversation import Assistant, Note, Text, Thinking, ToolCall, ToolResult, Usage, User
from bosun.supervisor.providers.errors import ProviderError

ASK = User((Text("go"),))
CALL = ToolCall("t1", "look", '{"at": "x"}')
SIGNED = Thinking("plan", {"signature": "sig"}, is_bound=True)
SUMMARISED = {"type": "adaptive", "display": "summarized"}


def block(index, start, *deltas):
    return [
        {"type": "content_block_start", "index": index, "content_block": start},
        *({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas),
    ]


def use(index, *pieces):
    start = {"type": "tool_use", "id": f"t{index}", "name": "look", "input": {}}
    return block(index, start, *({"type": "input_json_delta", "partial_json": piece} for piece in pieces))


def stop(reason, usage=None, **more):
    return {"type": "message_delta", "delta": {"stop_reason": reason, **more}, "usage": usage}


def test_thinking_goes_back_unchanged_and_in_order(decode, body):
    reply = decode(
        "anthropic",
        *block(0, {"type": "redacted_thinking", "data": "secret"}),
        *block(1, {"type": "thinking"}, {"thinking": "pl"}, {"thinking": "an"}, {"signature": "one"}),
        *block(2, {"type": "thinking", "thinking": ""}, {"signature": "two"}),
        *use(3, '{"at"', ': "x"}'),
        stop("tool_use"),
    )
    assert all(part.is_bound for part in reply.parts[:3])
    assert body("anthropic", "claude-opus-5", ASK, reply, ToolResult("t3", "ok"))["messages"][1][
        "content"
    ] == [
        {"type": "redacted_thinking", "data": "secret"},
        {"type": "thinking", "thinking": "plan", "signature": "one"},
        {"type": "thinking", "thinking": "", "signature": "two"},
        {"type": "tool_use", "id": "t3", "name": "look", "input": {"at": "x"}},
    ]


@pytest.mark.parametrize("thinking", [[{"thinking": "unsigned"}], [{"thinking": "last"}, {"signature": "s"}]])
def test_thinking_that_led_to_nothing_is_not_sent_back(decode, body, thinking):
    text = block(0, {"type": "text", "text": "So"})
    reply = decode("anthropic", *text, *block(1, {"type": "thinking"}, *thinking), stop("max_tokens"))
    sent = body("anthropic", "claude-opus-5", ASK, reply, ASK)["messages"][1]
    assert sent["content"] == [{"type": "text", "text": "So"}]


def test_counts_are_running_totals_and_the_input_includes_the_cache(decode):
    first = {
        "input_tokens": 3,
        "cache_read_input_tokens": 90,
        "cache_creation_input_tokens": 7,
        "output_tokens": 1,
    }
    start = {"type": "message_start", "message": {"usage": first}}
    reply = decode("anthropic", start, stop("end_turn", {"input_tokens": None, "output_tokens": 12}))
    assert reply.usage == Usage(100, 12, 90, 7)


@pytest.mark.parametrize("reason", ["max_tokens", "model_context_window_exceeded"])
def test_only_the_last_call_is_cut_by_a_limit(decode, reason):
    reply = decode("anthropic", *use(0), *use(1, '{"at'), stop(reason))
    assert (reply.stop, [call.is_cut for call in reply.calls]) == ("length", [False, True])


def test_a_refused_or_voided_reply_has_no_calls(decode):
    refused = decode("anthropic", *use(0, "{}"), stop("refusal", stop_details={"explanation": "Not that."}))
    assert (refused.stop, refused.parts) == ("refusal", (Text("Not that."),))
    assert decode("anthropic", *use(0, "{}"), stop("schema_enforcement_failed")).parts == ()


def test_unknown_events_and_blocks_are_passed_over(decode):
    novel = [
        {"type": "novel", "delta": 5, "index": "x"},
        *block(0, {"type": "novel"}, {"type": "novel_delta"}),
    ]
    reply = decode("anthropic", *novel, *block(1, {"type": "text"}, {"text": "hi"}), stop("end_turn"))
    assert reply.parts == (Text("hi"),)


def test_a_reply_that_was_not_streamed_is_read(decode):
    content = [
        {"type": "text", "text": "hi"},
        {"type": "tool_use", "id": "t1", "name": "look", "input": {"at": "x"}},
    ]
    reply = decode("anthropic", {"type": "message", "content": content, "stop_reason": "tool_use"})
    assert reply.parts == (Text("hi"), CALL)


@pytest.mark.parametrize(
    ("kind", "may_retry"), [("overloaded_error", True), ("invalid_request_error", False)]
)
def test_an_error_event_is_retried_by_its_type(decode, kind, may_retry):
    with pytest.raises(ProviderError, match="its words") as caught:
        decode("anthropic", {"type": "error", "error": {"type": kind, "message": "its words"}})
    assert caught.value.may_retry == may_retry


def test_results_and_later_words_share_one_message(body):
    reply = Assistant((CALL, ToolCall("t2", "look", "")))
    results = ToolResult("t1", ""), ToolResult("t2", "no", "denied")
    *_, last = body("anthropic", "claude-opus-5", ASK, reply, *results, User((Note("hm"),)))["messages"]
    assert [(one["type"], one.get("is_error")) for one in last["content"]] == [
        ("tool_result", False),
        ("tool_result", True),
        ("text", None),
    ]


@pytest.mark.parametrize(("cache_key", "marked"), [("conversation", [2, 4]), ("", [])])
def test_the_prefix_and_the_ends_of_this_request_and_the_last_are_marked(body, cache_key, marked):
    history = ASK, Assistant((Text("a"),)), ASK, Assistant((CALL,)), ToolResult("t1", "ok")
    sent = body("anthropic", "claude-opus-5", *history, cache_key=cache_key)
    assert sent["system"][-1]["cache_control"] == {"type": "ephemeral"}
    assert [at for at, one in enumerate(sent["messages"]) if "cache_control" in one["content"][-1]] == marked


@pytest.mark.parametrize(
    ("name", "effort", "thinking", "level", "temperature"),
    [
        ("claude-haiku-4-5", None, None, None, 0),
        ("claude-haiku-4-5", "off", None, None, 0),
        ("claude-haiku-4-5", "medium", {"type": "enabled", "budget_tokens": 8192}, None, None),
        ("claude-opus-4-5", "low", {"type": "enabled", "budget_tokens": 2048}, "low", None),
        ("claude-sonnet-4-6", "off", {"type": "disabled"}, None, 0),
        ("claude-sonnet-4-6", "xhigh", {"type": "adaptive"}, "high", None),
        ("claude-opus-4-8", "max", SUMMARISED, "max", None),
        ("claude-fable-5", "off", SUMMARISED, "low", None),
        ("claude-sonnet-5-5", None, {"type": "adaptive", "display": "summarized"}, None, None),
        ("claude-opus-4-8", None, None, None, None),
    ],
)
def test_each_generation_is_asked_to_think_in_its_own_way(body, name, effort, thinking, level, temperature):
    sent = body("anthropic", name, effort=effort, temperature=0)
    found = sent.get("thinking"), sent.get("output_config", {}).get("effort"), sent.get("temperature")
    assert found == (thinking, level, temperature)


@pytest.mark.parametrize(("max_tokens", "budget"), [(6000, 3000), (1500, None), (10**6, 16_384)])
def test_a_budget_leaves_room_for_the_answer(body, max_tokens, budget):
    sent = body("anthropic", "claude-haiku-4-5", effort="high", max_tokens=max_tokens)
    assert (sent.get("thinking", {}).get("budget_tokens"), sent["max_tokens"]) == (
        budget,
        min(max_tokens, 64_000),
    )


@pytest.mark.parametrize(("parts", "thinks"), [((SIGNED, CALL), True), ((CALL,), False)])
def test_a_turn_that_began_without_thinking_ends_without_it(body, parts, thinks):
    turn = ASK, Assistant(parts), ToolResult("t1", "ok"), Assistant((CALL,)), ToolResult("t1", "ok")
    assert ("thinking" in body("anthropic", "claude-haiku-4-5", *turn, effort="low")) == thinks
    assert "thinking" in body(
        "anthropic", "claude-haiku-4-5", *turn, Assistant((Text("a"),)), ASK, effort="low"
    )
