"""The server's side of each wire: how it reads a request, and how it streams a turn.

Nothing here comes from bosun, so that a mistake there is not repeated here.
"""

import itertools
import json
from collections.abc import Callable
from dataclasses import dataclass

SIGNATURE, ENCRYPTED = "signed-by-messages", "sealed-by-responses"
_numbers = itertools.count()


class BadRequestError(Exception):
    pass


def _require(condition, fault):
    if not condition:
        raise BadRequestError(fault)


def _pieces(text):
    return [text[at : at + 9] for at in range(0, len(text), 9)]


def _data(data):
    return f"data: {json.dumps(data)}\n\n".encode()


def event(kind, /, **fields):
    return f"event: {kind}\n".encode() + _data({"type": kind, **fields})


def _call(call_id, name, arguments):
    return {"id": call_id, "type": "function", "function": {"name": name, "arguments": arguments}}


def _chat_stream(turn, usage):
    deltas = [{"reasoning_content": turn.thinking}] if turn.thinking else []
    deltas += [{"content": piece} for piece in _pieces(turn.text)]
    for index, (name, arguments) in enumerate(turn.calls):
        deltas += [
            {"tool_calls": [{"index": index, "id": f"c{next(_numbers)}", "function": {"name": name}}]},
            {"tool_calls": [{"index": index, "function": {"arguments": arguments}}]},
        ]
    stop = {None: "tool_calls" if turn.calls else "stop", "refusal": "content_filter"}.get(
        turn.stop, turn.stop
    )
    counts = {
        "prompt_tokens": usage.input,
        "completion_tokens": usage.output,
        "prompt_tokens_details": {"cached_tokens": usage.cache_read, "cache_write_tokens": usage.cache_write},
    }
    return [_data({"choices": [{"delta": delta}]}) for delta in deltas], [
        _data({"choices": [{"delta": {}, "finish_reason": stop}]}),
        _data({"choices": [], "usage": counts}),
        b"data: [DONE]\n\n",
    ]


def _anthropic_messages(body):
    _require(body.get("max_tokens"), "max_tokens is required")
    _require(json.dumps(body).count('"cache_control": {') <= 4, "more than 4 cache breakpoints")
    messages = [{"role": "system", "content": "".join(block["text"] for block in body.get("system", []))}]
    for message in body["messages"]:
        texts, calls = [], []
        for block in message["content"]:
            if block["type"] == "text":
                _require(block["text"].strip(), "an empty text block")
                texts.append(block["text"])
            elif block["type"] == "tool_use":
                calls.append(_call(block["id"], block["name"], json.dumps(block["input"])))
            elif block["type"] == "tool_result":
                _require(not texts, "a result after text")
                result = {"role": "tool", "tool_call_id": block["tool_use_id"], "content": block["content"]}
                messages.append(result)
            elif block["type"] == "tool_addition":
                is_in_place = message["role"] == "system" and messages[-1]["role"] in ("user", "tool")
                _require(is_in_place and not texts, "a tool added in the wrong place")
            elif block["type"] != "image":
                _require(block.get("signature", block.get("data")) == SIGNATURE, "a foreign thinking block")
        if texts or calls:
            messages.append({"role": message["role"], "content": "\n\n".join(texts), "tool_calls": calls})
    return messages


def _anthropic_stream(turn, usage):
    blocks = []
    if turn.thinking:
        deltas = [
            {"type": "thinking_delta", "thinking": turn.thinking},
            {"type": "signature_delta", "signature": SIGNATURE},
        ]
        blocks.append(({"type": "thinking", "thinking": "", "signature": ""}, deltas))
    if turn.text:
        deltas = [{"type": "text_delta", "text": piece} for piece in _pieces(turn.text)]
        blocks.append(({"type": "text", "text": ""}, deltas))
    for name, arguments in turn.calls:
        deltas = [{"type": "input_json_delta", "partial_json": piece} for piece in _pieces(arguments)]
        blocks.append(
            ({"type": "tool_use", "id": f"toolu_{next(_numbers)}", "name": name, "input": {}}, deltas)
        )
    counts = {
        "input_tokens": usage.input - usage.cache_read - usage.cache_write,
        "cache_read_input_tokens": usage.cache_read,
        "cache_creation_input_tokens": usage.cache_write,
        "output_tokens": 1,
    }
    start = [event("message_start", message={"role": "assistant", "content": [], "usage": counts})]
    for index, (block, deltas) in enumerate(blocks):
        start.append(event("content_block_start", index=index, content_block=block))
        start += [event("content_block_delta", index=index, delta=delta) for delta in deltas]
        start.append(event("content_block_stop", index=index))
    stop = {None: "tool_use" if turn.calls else "end_turn", "length": "max_tokens"}.get(turn.stop, turn.stop)
    return start, [
        event("message_delta", delta={"stop_reason": stop}, usage={"output_tokens": usage.output}),
        event("message_stop"),
    ]


def _responses_messages(body):
    _require(body.get("store") is False, "the conversation would be stored")
    messages, items = [{"role": "system", "content": body.get("instructions", "")}], body["input"]
    for item, following in zip(items, [*items[1:], {}], strict=True):
        if item["type"] == "reasoning":
            _require(item["encrypted_content"] == ENCRYPTED, "a foreign reasoning item")
            _require("id" in following, "a reasoning item without the item that followed it")
        elif item["type"] == "function_call_output":
            messages.append({"role": "tool", "tool_call_id": item["call_id"], "content": item["output"]})
        elif item["type"] == "additional_tools":
            _require(messages[-1]["role"] in ("user", "tool"), "a tool added in the wrong place")
        elif item.get("role") == "user":
            messages.append({"role": "user", "content": item["content"]})
        else:
            if messages[-1]["role"] != "assistant":
                messages.append({"role": "assistant", "content": "", "tool_calls": []})
            if item["type"] == "function_call":
                messages[-1]["tool_calls"].append(_call(item["call_id"], item["name"], item["arguments"]))
            else:
                text = item["content"]
                messages[-1]["content"] += text if isinstance(text, str) else text[0]["text"]
    return messages


def _responses_stream(turn, usage):
    start, number = [event("response.created", response={"status": "in_progress"})], next(_numbers)
    if turn.thinking:
        summary = [{"type": "summary_text", "text": turn.thinking}]
        item = {"type": "reasoning", "id": f"rs_{number}", "summary": summary, "encrypted_content": ENCRYPTED}
        start.append(event("response.reasoning_summary_text.delta", delta=turn.thinking))
        start.append(event("response.output_item.done", item=item))
    if turn.text:
        kind, key = ("refusal", "refusal") if turn.stop == "refusal" else ("output_text", "text")
        item = {"type": "message", "id": f"msg_{number}", "content": [{"type": kind, key: turn.text}]}
        start += [event(f"response.{kind}.delta", delta=piece) for piece in _pieces(turn.text)]
        start.append(event("response.output_item.done", item=item))
    for index, (name, arguments) in enumerate(turn.calls):
        ids = {"id": f"fc_{number}_{index}", "call_id": f"call_{number}_{index}"}
        item = {"type": "function_call", **ids, "name": name, "arguments": arguments}
        start.append(event("response.function_call_arguments.delta", delta=arguments))
        start.append(event("response.output_item.done", item=item))
    counts = {
        "input_tokens": usage.input,
        "output_tokens": usage.output,
        "input_tokens_details": {"cached_tokens": usage.cache_read, "cache_write_tokens": usage.cache_write},
    }
    reason = {"length": "max_output_tokens", "refusal": "content_filter"}.get(turn.stop, turn.stop)
    status = "incomplete" if reason else "completed"
    response = {"status": status, "usage": counts, "incomplete_details": reason and {"reason": reason}}
    return start, [event(f"response.{status}", response=response)]


def _ollama_messages(body):
    _require(body.get("options", {}).get("num_ctx"), "without num_ctx the window is a guess")
    messages = []
    for message in body["messages"]:
        made = [(call["id"], call["function"]) for call in message.get("tool_calls", [])]
        calls = [_call(call_id, one["name"], json.dumps(one["arguments"])) for call_id, one in made]
        messages.append(message | {"tool_calls": calls})
    return messages


def _ollama_stream(turn, usage):
    def line(done=False, totals=(), **message):
        fields = {"message": {"role": "assistant", "content": "", **message}, "done": done, **dict(totals)}
        return json.dumps(fields).encode() + b"\n"

    start = [line(thinking=turn.thinking)] if turn.thinking else []
    start += [line(content=piece) for piece in _pieces(turn.text)]
    for name, arguments in turn.calls:
        try:
            function = {"name": name, "arguments": json.loads(arguments)}
        except ValueError:
            continue  # Ollama drops a call that it cannot read.
        start.append(line(tool_calls=[{"id": f"call_o{next(_numbers)}", "function": function}]))
    totals = {
        "done_reason": turn.stop or "stop",
        "prompt_eval_count": usage.input,
        "eval_count": usage.output,
    }
    return start, [line(True, totals)]


@dataclass(frozen=True)
class Wire:
    name: str
    messages: Callable  # From a request's body to its messages as chat completions has them.
    stream: Callable  # From a turn and its usage to the chunks of the reply, and those that end it.
    content_type: str = "text/event-stream"


WIRES = {
    "/chat/completions": Wire("chat", lambda body: body["messages"], _chat_stream),
    "/v1/messages": Wire("anthropic", _anthropic_messages, _anthropic_stream),
    ":streamRawPredict": Wire("anthropic", _anthropic_messages, _anthropic_stream),
    "/responses": Wire("responses", _responses_messages, _responses_stream),
    "/api/chat": Wire("ollama", _ollama_messages, _ollama_stream, "application/x-ndjson"),
}
