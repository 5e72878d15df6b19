import json

import pytest

from bosun.protocol.conversation import Text, Thinking, ToolResult, Usage, User
from bosun.supervisor.providers.errors import ModelError, ProviderError
from support.model import Turn

ASK = User((Text("go"),))
DONE = {"done": True, "done_reason": "stop", "prompt_eval_count": 90, "eval_count": 5}


def test_a_reply_goes_back_with_its_thinking_and_results_name_their_tools(decode, body):
    calls = [{"function": {"name": name, "arguments": {"at": "é"}}} for name in ("look", "peek")]
    reply = decode("ollama", {"message": {"thinking": "hm"}}, {"message": {"tool_calls": calls}}, DONE)
    assert reply.usage == Usage(90, 5)
    _, _, said, *results = body("ollama", "qwen3", ASK, reply, ToolResult("", "a"), ToolResult("", "b"))[
        "messages"
    ]
    assert said["thinking"] == "hm" and said["tool_calls"][0]["function"] == calls[0]["function"]
    assert [(result["tool_name"], result["content"]) for result in results] == [("look", "a"), ("peek", "b")]


def test_thinking_in_tags_is_parted_from_the_answer(decode):
    lines = [{"message": {"content": piece}} for piece in ("<thi", "nk>hm</th", "ink>\nhi")]
    assert decode("ollama", *lines, DONE).parts == (Thinking("hm"), Text("hi"))


def test_an_error_line_fails_the_reply(decode):
    with pytest.raises(ProviderError, match="runner has stopped") as caught:
        decode("ollama", {"message": {"content": "half"}}, {"error": "runner has stopped"})
    assert caught.value.may_retry


@pytest.mark.parametrize(("window", "num_ctx"), [(9000, 9000), (None, 32_768)])
def test_the_window_is_always_set_and_nothing_may_be_dropped(body, window, num_ctx):
    sent = body("ollama", "qwen3", window=window)
    assert (sent["options"], sent["truncate"], sent["shift"]) == ({"num_ctx": num_ctx}, False, False)


@pytest.mark.parametrize(
    ("name", "effort", "think"),
    [
        ("qwen3", None, None),
        ("qwen3", "off", False),
        ("qwen3", "low", True),
        ("gpt-oss:20b", "off", "low"),
        ("gpt-oss:20b", "max", "high"),
    ],
)
def test_thinking_is_a_switch_or_a_level(body, name, effort, think):
    assert body("ollama", name, effort=effort).get("think") == think


async def test_lines_end_only_at_line_feeds_and_the_last_needs_none(model, connect, asking):
    lines = json.dumps({"message": {"content": "a\u2028b"}}, ensure_ascii=False), json.dumps(DONE)
    model.script(Turn(body="\r\n".join(lines).encode()))
    async with connect("ollama") as ollama:
        assert (await ollama.ask(asking())).text == "a\u2028b"


async def test_a_line_that_is_cut_just_after_a_brace_is_a_cut_stream(model, connect, asking):
    model.script(Turn(body=b'{"message": {"content": "half"}'))
    async with connect("ollama") as ollama:
        with pytest.raises(ModelError, match="broke off"):
            await ollama.ask(asking())
