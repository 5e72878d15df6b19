import pytest

from bosun.protocol.conversation import Text, Thinking, ToolResult, Usage, User
from bosun.supervisor.providers.errors import ProviderError

ASK = User((Text("go"),))
SUMMARY = [{"type": "summary_text", "text": "First"}, {"type": "summary_text", "text": "Second"}]
REASONING = {"type": "reasoning", "id": "rs_1", "summary": SUMMARY, "encrypted_content": "sealed"}
MESSAGE = {
    "type": "message",
    "id": "msg_1",
    "role": "assistant",
    "status": "completed",
    "phase": "commentary",
    "content": [{"type": "output_text", "text": "Looking.", "annotations": []}],
}
CALL = {"type": "function_call", "id": "fc_1", "call_id": "call_1", "name": "look", "arguments": "{}"}


def stream(*items, status="completed", **response):
    return [
        *({"type": "response.output_item.done", "item": item} for item in items),
        {"type": f"response.{status}", "response": {"status": status, **response}},
    ]


def test_items_go_back_as_they_were_when_done(decode, body):
    early = {"type": "response.output_item.added", "item": REASONING | {"encrypted_content": "sea"}}
    reply = decode("responses", early, *stream(REASONING, MESSAGE, CALL))
    assert (reply.parts[0].text, reply.text) == ("First\n\nSecond", "Looking.")
    assert body("openai", "gpt-5.5", ASK, reply, ToolResult("call_1", "ok"))["input"][1:] == [
        REASONING,
        MESSAGE,
        CALL,
        {"type": "function_call_output", "call_id": "call_1", "output": "ok"},
    ]


def test_where_reasoning_cannot_go_back_no_id_does(decode, body):
    reply = decode("responses", *stream(REASONING | {"encrypted_content": None}, MESSAGE, CALL))
    assert body("openai", "gpt-5.5", ASK, reply, ToolResult("call_1", "ok"))["input"][1:3] == [
        {"type": "message", "role": "assistant", "phase": "commentary", "content": "Looking."},
        {"type": "function_call", "call_id": "call_1", "name": "look", "arguments": "{}"},
    ]


def test_reasoning_with_nothing_after_it_is_not_sent_back(decode, body):
    reply = decode("responses", *stream(REASONING, status="incomplete"))
    assert reply.stop == "length" and "rs_1" not in str(body("openai", "gpt-5.5", ASK, reply, ASK))


@pytest.mark.parametrize("status", ["incomplete", "completed"])
def test_a_call_that_ends_early_is_cut_whatever_the_server_says(decode, status):
    reply = decode("responses", *stream(CALL, CALL | {"arguments": '{"at": "a}'}, status=status))
    assert (reply.stop, [call.is_cut for call in reply.calls]) == ("length", [False, True])


def test_a_refusal_keeps_its_words(decode):
    reply = decode("responses", *stream(MESSAGE | {"content": [{"type": "refusal", "refusal": "No."}]}))
    assert (reply.stop, reply.text) == ("refusal", "No.")


def test_reasoning_in_the_open_is_kept_for_showing(decode):
    item = {"type": "reasoning", "id": "rs_1", "content": [{"text": "hm"}], "encrypted_content": ""}
    assert decode("responses", *stream(item)).parts == (Thinking("hm"),)


def test_items_are_taken_from_the_end_when_none_was_streamed(decode):
    counts = {"input_tokens": 90, "output_tokens": 5, "input_tokens_details": {"cached_tokens": 80}}
    [ending] = stream(output=[MESSAGE], usage=counts)
    novel = {"type": "response.novel", "status": "completed", "item": 5}
    for events in ([novel, ending], [ending["response"]]):
        reply = decode("responses", *events)
        assert (reply.text, reply.usage) == ("Looking.", Usage(90, 5, 80))


@pytest.mark.parametrize(
    "event",
    [
        {"type": "error", "error": {"code": "insufficient_quota", "message": "its words"}},
        {"type": "error", "code": "insufficient_quota", "message": "its words"},
        *stream(status="failed", error={"code": "insufficient_quota", "message": "its words"}),
    ],
)
def test_an_error_is_found_wherever_it_is_put(decode, event):
    with pytest.raises(ProviderError, match="its words") as caught:
        decode("responses", event)
    assert caught.value.kind == "quota"


@pytest.mark.parametrize(
    ("name", "effort", "reasoning", "temperature"),
    [
        ("gpt-4.1", "high", None, 0.5),
        ("gpt-5", "off", {"effort": "minimal", "summary": "auto"}, None),
        ("gpt-5.4", None, None, 0.5),
        ("gpt-5.5", None, {"summary": "auto"}, None),
        ("gpt-5.5", "off", {"effort": "none"}, 0.5),
        ("gpt-6-sol", "max", {"effort": "max", "summary": "auto"}, None),
    ],
)
def test_each_model_gets_the_wishes_that_it_accepts(body, name, effort, reasoning, temperature):
    sent = body("openai", name, effort=effort, temperature=0.5, cache_key="one")
    assert (sent.get("reasoning"), sent.get("temperature")) == (reasoning, temperature)
    assert ("include" in sent) == (name != "gpt-4.1")
    assert (sent["store"], sent["tools"][0]["strict"], sent["prompt_cache_key"]) == (False, False, "one")
