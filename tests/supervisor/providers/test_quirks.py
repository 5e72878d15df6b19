"""What particular vendors, clouds and gateways need, and the refusals from which that is learnt."""

import pytest

from bosun.protocol.conversation import Assistant, Text, ToolCall, ToolResult, User
from bosun.supervisor.conversation.window import ContextWindow
from bosun.supervisor.providers.base import Endpoint
from bosun.supervisor.providers.errors import ModelError
from bosun.supervisor.providers.listings import ollama_show
from bosun.supervisor.settings.schema import Settings
from support.model import refuses

ASK = User((Text("go"),))
HISTORY = (
    ASK,
    Assistant((Text("Hi."),)),
    ASK,
    Assistant((ToolCall("c", "look", "{}"),)),
    ToolResult("c", "ok"),
)


@pytest.mark.parametrize(
    ("provider", "name", "effort", "fields"),
    [
        ("deepseek", "deepseek-flash", "max", {"reasoning_effort": "max", "thinking": None}),
        ("deepseek", "deepseek-flash", "off", {"reasoning_effort": None, "thinking": {"type": "disabled"}}),
        ("groq", "openai/gpt-oss-120b", None, {"max_completion_tokens": 32_768}),
        ("openrouter", "anthropic/claude-opus-5.6", "max", {"reasoning": {"effort": "max"}}),
        ("llamacpp", "gpt-oss-20b", "high", {"reasoning_effort": "high"}),
        ("custom", "bedrock/us.openai.gpt-5.5", "xhigh", {"reasoning_effort": "xhigh"}),
        ("custom", "google/gemini-flash-latest", "low", {"reasoning_effort": "low"}),
        ("custom", "claude-prod", "high", {"reasoning_effort": "high"}),
    ],
)
def test_a_model_is_known_under_any_hosts_name(body, provider, name, effort, fields):
    sent = body(provider, name, effort=effort)
    assert {field: sent.get(field) for field in fields} == fields


def test_deepseek_gets_reasoning_back_with_every_reply(body):
    messages = body("deepseek", "deepseek-flash", *HISTORY)["messages"]
    assert [one["reasoning_content"] for one in messages if one["role"] == "assistant"] == ["", ""]


def test_claude_behind_a_gateway_is_marked_for_caching(body):
    messages = body("custom", "us.anthropic.claude-sonnet-5-5", *HISTORY, cache_key="one")["messages"]
    assert [index for index, one in enumerate(messages) if "cache_control" in str(one)] == [0, 3, 5]


def test_anthropic_is_asked_to_stream_long_arguments(body):
    assert body("anthropic", "claude-sonnet-5-6")["tools"][0]["eager_input_streaming"] is True


@pytest.mark.parametrize(
    ("name", "status", "words", "is_mended"),
    [
        ("alias", 402, "You requested up to 65536 tokens, but can only afford 30104.", '"max_tokens": 30104'),
        (
            "alias",
            400,
            "The `reasoning_content` in the thinking mode must be passed back.",
            "reasoning_content",
        ),
        (
            "alias",
            400,
            "Function call is missing a thought_signature in functionCall parts.",
            "extra_content",
        ),
        (
            "gpt-6-sol",
            400,
            "To use function tools, use /v1/responses or set reasoning_effort.",
            "function_call_output",
        ),
        ("claude-prod", 400, "cache_control: Extra inputs are not permitted", '"content": "Be brief."'),
    ],
)
async def test_a_refusal_is_learnt_from(model, connect, asking, name, status, words, is_mended):
    model.script(refuses(status, words))
    async with connect("custom", name) as asked:
        assert (await asked.ask(asking(*HISTORY))).text == "Done."
    assert [is_mended in seen.text for seen in model.requests] == [False, True]


async def test_a_request_over_a_minutes_allowance_is_an_overflow(model, connect, asking):
    model.script(
        refuses(429, "Request too large for gpt-5 on tokens per min (TPM): Limit 30000, Requested 34307.")
    )
    async with connect("openai", "gpt-5") as asked:
        with pytest.raises(ModelError) as caught:
            await asked.ask(asking())
    assert (caught.value.kind, caught.value.window, caught.value.size) == ("overflow", 30_000, 34_307)


def test_content_may_come_as_a_list(decode):
    thought = {"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}]}
    deltas = [{"content": [thought]}, {"content": [{"type": "text", "text": "Yes"}]}, {"content": "."}]
    reply = decode("chat", *({"choices": [{"delta": one, "finish_reason": "stop"}]} for one in deltas))
    assert [part.text for part in reply.parts] == ["Hm.", "Yes."]


@pytest.mark.parametrize(
    ("provider", "name", "url", "tokens"),
    [
        ("custom", "prod", "https://gateway.invalid/v1", 128_000),
        ("custom", "claude-prod", "http://localhost:4000/v1", 128_000),
        ("custom", "qwen3", "http://localhost:8000/v1", 8192),
    ],
)
def test_only_a_local_model_is_assumed_to_be_small(provider, name, url, tokens):
    assert ContextWindow(Endpoint(provider, name, url, ""), Settings()).tokens == tokens


@pytest.mark.parametrize(
    ("name", "parameters", "tokens"),
    [("qwen3", "", 32_768), ("qwen3", "top_k  20\nnum_ctx   65536", 65_536), ("qwen3:cloud", "", 262_144)],
)
def test_ollamas_window_is_capped_only_where_nobody_has_chosen_it(name, parameters, tokens):
    facts = {"general.architecture": "q", "q.context_length": 262_144}
    info = ollama_show({"model_info": facts, "parameters": parameters})
    window = ContextWindow(Endpoint("ollama", name, "http://localhost:11434", ""), Settings())
    window.settle(info.window, "server", configured=info.configured_window)
    assert window.ordered == tokens and ("spare memory" in window.described()) == (tokens == 32_768)
