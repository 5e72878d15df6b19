"""Requests, held against the types in each vendor's own SDK. Those are slow to import, so tests do that."""

import collections.abc
import functools
import importlib.util
import sys
import types
import typing

import pytest
import typing_extensions

from bosun.protocol.conversation import Assistant, Note, Text, Thinking, ToolResult, ToolSchema, User
from bosun.protocol.images import StoredImage
from bosun.supervisor.providers.base import ModelParams, ModelRequest
from bosun.supervisor.settings.presets import PRESETS
from support.model import calls, says

PICTURES = (StoredImage("0" * 64, "image/png", 1, 1, 3, "AAAA"),)
ASK = User((Text("go"), Note("A note.", pictures=PICTURES)))
EFFORTS = (None, "off", "low", "medium", "high", "xhigh", "max")
CHAT_MODELS = [("custom", "gpt-5.5"), ("custom", "local")]
CHAT_MODELS += [(name, PRESETS[name].default_model) for name in ("gemini", "deepseek", "groq")]
RESPONSES = "openai.types.responses.response_create_params.ResponseCreateParamsStreaming"
hints_of = functools.cache(functools.partial(typing_extensions.get_type_hints, include_extras=True))


def sdk_type(path):
    """Without running the packages around it, which import all of the SDK's thousands of modules."""
    *packages, module, name = path.split(".")
    for depth in range(len(packages)):
        if (package := ".".join(packages[: depth + 1])) not in sys.modules:
            sys.modules[package] = importlib.util.module_from_spec(importlib.util.find_spec(package))
    return getattr(importlib.import_module(f"{package}.{module}"), name)


def fits(value, hint):
    """Stricter than pydantic, which lets unknown keys pass and does not look into an Iterable."""
    origin, arguments = typing.get_origin(hint) or hint, typing.get_args(hint)
    if origin in (typing.Required, typing.NotRequired, typing.Annotated):
        return fits(value, arguments[0])
    if origin in (typing.Union, types.UnionType):
        return any(fits(value, option) for option in arguments)
    if origin is typing.Literal:
        return value in arguments
    if typing_extensions.is_typeddict(hint):
        hints = hints_of(hint)
        required = {name for name, one in hints.items() if typing.get_origin(one) is typing.Required}
        has_keys = isinstance(value, dict) and required <= value.keys() <= hints.keys()
        return has_keys and all(fits(inner, hints[name]) for name, inner in value.items())
    if origin in (list, collections.abc.Iterable) or origin.__name__ == "SequenceNotStr":
        return isinstance(value, list) and all(fits(inner, arguments[0]) for inner in value)
    return isinstance(value, (int, float) if origin is float else origin)


@pytest.fixture
async def bodies(model, connect, asking):
    """Requests at every effort, whose history has a reply of the model's own and one from elsewhere."""

    async def sent(provider, name, *more):
        model.requests.clear()
        model.script(says("Looking.", thinking="Hm.") + calls("look", at="a"))
        async with connect(provider, name) as asked:
            reply = await asked.ask(asking())
            result = ToolResult(reply.calls[0].id, "no", "failed", pictures=PICTURES)
            history = ASK, Assistant(reply.parts, origin="elsewhere"), result, reply, result, *more, ASK
            for effort in EFFORTS:
                await asked.ask(
                    asking(*history, effort=effort, temperature=0.5, max_tokens=9000, cache_key="one")
                )
        return [seen.json for seen in model.requests]

    return sent


async def test_messages(bodies):
    shape = sdk_type("anthropic.types.message_create_params.MessageCreateParamsStreaming")
    redacted = Assistant((Thinking("", {"data": "signed-by-messages"}), Text("Hi.")))
    for name in ("claude-haiku-4-5", "claude-opus-4-5", "claude-opus-4-6", "claude-sonnet-5-5"):
        for body in await bodies("anthropic", name, redacted):
            body.pop("temperature", None)  # Older models take it, but the SDK no longer has it.
            assert fits(body, shape), body
    assert not fits(body | {"thinking": {"type": "adaptive", "budget_tokens": 1}}, shape)


async def test_responses(bodies):
    shape = sdk_type(RESPONSES)
    for name in ("gpt-4.1", "gpt-5", "gpt-5.6-terra"):
        for body in await bodies("openai", name):
            assert fits(body, shape), body
    assert not fits(body | {"input": [{"type": "function_call"}]}, shape)


async def test_added_tools(model, connect):
    tools = [ToolSchema(name, "Does it.", {"type": "object"}) for name in ("first", "added")]
    request = ModelRequest(
        "Be brief.", tools, [ASK], ModelParams(cache_key="one", cache_ttl="1h"), {"added": 1}
    )
    shapes = {
        "anthropic": sdk_type("anthropic.types.beta.message_create_params.MessageCreateParamsStreaming"),
        "openai": sdk_type(RESPONSES),
    }
    for provider, shape in shapes.items():
        async with connect(provider, PRESETS[provider].default_model) as asked:
            await asked.ask(request)
        assert model.requests[-1].tools == ["first"] and fits(model.requests[-1].json, shape)
    assert model.requests[0].json["system"][0]["cache_control"]["ttl"] == "1h"


async def test_chat_completions(bodies):
    shape = sdk_type("openai.types.chat.completion_create_params.CompletionCreateParamsStreaming")
    for provider, name in CHAT_MODELS:
        for body in await bodies(provider, name):
            body.pop("thinking", None)  # DeepSeek's and Gemini's own, as their guides have them.
            for call in (call for message in body["messages"] for call in message.get("tool_calls", ())):
                call.pop("extra_content", None)
            for message in body["messages"]:
                message.pop("reasoning_content", None)  # It goes only to a server that sent it.
            assert fits(body, shape), body


async def test_ollama(bodies):
    from ollama import Message, Options
    from ollama._types import ChatRequest

    for name in ("qwen3", "gpt-oss"):
        for body in await bodies("ollama", name):
            # The server has these, and call ids, which its Python client lacks.
            assert body.keys() - ChatRequest.model_fields.keys() == {"truncate", "shift"}
            assert body["options"].keys() <= Options.model_fields.keys()
            assert ChatRequest.model_validate(body, strict=True).tools[0].function.name == "look"
            for message in body["messages"]:
                assert message.keys() - Message.model_fields.keys() <= {"tool_call_id"}
                message["images"] = [
                    {"value": one} for one in message.get("images", ())
                ]  # As its client wraps them.
            assert Message.model_validate(message, strict=True).role == message["role"]
