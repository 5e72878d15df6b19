"""Replay recorded responses through the client: replay.py FOLDER

FOLDER/hosted and FOLDER/hosted/errors each hold bodies and an expected.json. FOLDER/local holds bodies and a
requests.json; what those should give is read from them here, by the simplest means. Each body is served
whole, in chunks that end at arbitrary bytes, and cut short. A body that was cut short must fail or give the
same reply: never a part of one.
"""

import json
import random
import re
import sys
from collections import Counter
from collections.abc import AsyncIterator, Iterator
from contextlib import aclosing
from itertools import pairwise
from pathlib import Path
from typing import Any

import httpx
import msgspec
import trio

from bosun.protocol.conversation import Assistant, Text, Thinking, User
from bosun.protocol.events import Delta, Retrying, TextDelta
from bosun.supervisor.providers import errors
from bosun.supervisor.providers.base import Endpoint, ModelRequest
from bosun.supervisor.providers.errors import ModelError
from bosun.supervisor.providers.listings import value_at
from bosun.supervisor.providers.lookup import describe_model, list_models
from bosun.supervisor.providers.model import Model, StreamListener

Facts = dict[str, Any]

PROVIDERS = {"anthropic": "anthropic", "responses": "openai", "chat": "custom", "ollama": "ollama"}
WIRES = {
    "/v1/messages": "anthropic",
    "/v1/responses": "responses",
    "/v1/chat/completions": "chat",
    "/api/chat": "ollama",
}
STOPS = {"max_tokens": "length", "length": "length", "incomplete": "length", "refusal": "refusal"}
# The kind of failure, by a word in the name of its recording. The first match holds.
KINDS = {
    "context|overflow": "overflow",
    "401|bad-key": "key",
    "quota": "quota",
    "429|529|overloaded": "busy",
    "model": "not_found",
    "no-tools": "no_tools",
    "tool-use-failed": "bad_call",
    "": "refused",
}
# Where an event of each wire has its text, its thinking and its two counts.
PATHS = {
    "chat": ("delta.content", "delta.reasoning_content", "usage.prompt_tokens", "usage.completion_tokens"),
    "anthropic": ("delta.text", "delta.thinking", "message.usage.input_tokens", "usage.output_tokens"),
    "responses": ("text", "-", "response.usage.input_tokens", "response.usage.output_tokens"),
    "ollama": ("message.content", "message.thinking", "prompt_eval_count", "eval_count"),
}
CHUNKINGS, CUTS = 6, 25


class Recording(msgspec.Struct, frozen=True):
    path: Path
    wire: str
    expected: Facts
    status: int = 200
    content_type: str = "text/event-stream"


def hosted(folder: Path) -> Iterator[Recording]:
    for name, known in json.loads((folder / "expected.json").read_text()).items():
        expected = (
            failure(name) | {"words": known["error"]["message"][:40]} if known["error"] else reply(known)
        )
        yield Recording(folder / name, known["protocol"], expected)
    for name, known in json.loads((folder / "errors/expected.json").read_text()).items():
        wire = next((wire for wire in ("anthropic", "responses") if wire in name), "chat")
        expected = failure(name) | {"words": known["message_head"].strip(), "may_retry": known["retryable"]}
        assert (expected["error"] == "overflow") == known["context_overflow"], name
        yield Recording(folder / "errors" / name, wire, expected, known["status"], "application/json")


def failure(name: str) -> Facts:
    return {"error": next(kind for words, kind in KINDS.items() if re.search(words, name))}


def reply(known: Facts) -> Facts:
    fresh, read, written = (known.get(f"{name}_tokens") or 0 for name in ("input", "cached", "cache_write"))
    whole = fresh + read + written if known["protocol"] == "anthropic" else fresh
    output = max(known["output_tokens"] or 0, (known.get("total_tokens") or 0) - whole)
    calls = [(call["id"], call["name"], call["arguments"]) for call in known["tool_calls"]]
    expected = {
        "stop": "refusal" if known.get("refusal") else STOPS.get(known["stop_reason"], "end"),
        "usage": (whole, output, read, written),
        "calls": calls,
        "cut": [arguments is None for _, _, arguments in calls],
        "thinking_length": known["reasoning_len"],
        "seals": [size for size in known.get("signature_lens", known.get("encrypted_lens", [])) if size],
        "phases": [phase for phase in known.get("phases", []) if phase],
    }
    if expected["stop"] == "refusal":  # bosun shows the server's reason as the text.
        return expected | ({"text": known["refusal"]} if known.get("refusal") else {})
    return expected | {"text_length": known["text_len"], "text_head": known["text_head"] or ""}


def local(folder: Path) -> Iterator[Recording]:
    for name, sent in json.loads((folder / "requests.json").read_text()).items():
        if wire := WIRES.get(sent["path"]):
            path, status = folder / name, sent["status"]
            expected = read_plainly(path, wire) if status == 200 else failure(name) | {"may_retry": False}
            yield Recording(path, wire, expected, status, sent["content_type"])


def read_plainly(path: Path, wire: str) -> Facts:
    body = path.read_text()
    events = [json.loads(line) for line in re.findall(r"^(?:data: )?(\{.*)", body, re.MULTILINE)]
    events = [event | (event.get("choices") or [{}])[0] for event in events]
    text, thinking, fresh, output = ([value_at(event, where) for event in events] for where in PATHS[wire])
    cached = [value_at(event, "message.usage.cache_read_input_tokens") for event in events]
    is_cut = "length-mid" in path.name or re.search(r'_reason":"(length|max_tokens)"', body)
    names = [
        value_at(call, "function.name") or call.get("name")
        for event in events
        for call in value_at(event, "delta.tool_calls")
        or value_at(event, "message.tool_calls")
        or value_at(event, "response.output")
        or [event.get("content_block", {})]
    ]
    return {
        "text": "".join(filter(None, text)),
        "thinking_length": len("".join(filter(None, thinking))),
        "tokens": (sum(filter(None, fresh + cached)), sum(filter(None, output))),
        "stop": "length" if is_cut else "end",
        "names": list(filter(None, names)),
        "cut": [bool(is_cut) for name in names if name],
    }


def facts_of(answer: Assistant) -> Facts:
    thoughts = [part for part in answer.parts if isinstance(part, Thinking)]
    seals = [
        value_at(one.opaque, "signature") or value_at(one.opaque, "reasoning.encrypted_content")
        for one in thoughts
    ]
    calls = [
        (one.id, one.name, None if one.is_cut else json.loads(one.arguments or "{}")) for one in answer.calls
    ]
    return {
        "text": answer.text,
        "text_length": len(answer.text),
        "text_head": answer.text[:40],
        "thinking_length": sum(len(thought.text) for thought in thoughts),
        "seals": [len(seal) for seal in seals if seal],
        "phases": [phase for thought in thoughts if (phase := value_at(thought.opaque, "message.phase"))],
        "calls": calls,
        "names": [call.name for call in answer.calls],
        "cut": [call.is_cut for call in answer.calls],
        "stop": answer.stop,
        "usage": msgspec.structs.astuple(answer.usage)[:4],
        "tokens": (answer.usage.input, answer.usage.output),
    }


def model_behind(provider: str, serve: Any, name: str = "recorded") -> Model:
    client = httpx.AsyncClient(transport=httpx.MockTransport(serve))
    return Model(Endpoint(provider, name, "http://127.0.0.1/v1", "KEY"), client, 60, 60, max_retries=0)


async def outcome(recording: Recording, chunks: list[bytes]) -> Facts:
    shown: list[Delta] = []

    async def body() -> AsyncIterator[bytes]:
        for chunk in chunks:
            yield chunk

    async def show(delta: Delta) -> None:
        shown.append(delta)

    async def void(_: Retrying) -> None:
        shown.clear()

    def serve(_: httpx.Request) -> httpx.Response:
        return httpx.Response(
            recording.status, headers={"content-type": recording.content_type}, content=body()
        )

    async with aclosing(model_behind(PROVIDERS[recording.wire], serve)) as model:
        try:
            answer = await model.ask(
                ModelRequest("", [], [User((Text("hi"),))]), StreamListener(delta=show, retrying=void)
            )
        except ModelError as error:
            may_retry = errors.from_response(recording.status, {}, b"".join(chunks)).may_retry
            words = recording.expected.get("words", "")
            return {
                "error": error.kind,
                "may_retry": may_retry,
                "words": words if words in str(error) else error,
            }
    streamed = "".join(delta.text for delta in shown if isinstance(delta, TextDelta))
    return facts_of(answer) if streamed == answer.text else {"streamed": streamed}


def differences(expected: Facts, found: Facts) -> list[str]:
    if expected.get("error") == "bad_call":  # It becomes a reply, so that the model can be told.
        expected = {"stop": "end", "text": ""}
    return [
        f"{key}: {found.get(key, found)!r}, not {value!r}"
        for key, value in expected.items()
        if found.get(key) != value
    ]


def may_follow_a_cut(expected: Facts, whole: Facts, found: Facts) -> bool:
    if "error" in expected:  # OpenRouter's comes after a stop reason, and Groq's becomes a reply.
        return "error" in found or found == whole or not (found["text"] or found["calls"])
    # The counts come after the stop reason.
    is_same = all(found.get(key) == whole[key] for key in whole.keys() - {"usage", "tokens"})
    return is_same or found.get("error") == "cut"


async def replay(recording: Recording, runs: Counter[str]) -> list[str]:
    body, chance = recording.path.read_bytes(), random.Random(recording.path.name)
    faults = differences(recording.expected, whole := await outcome(recording, [body]))
    for largest in [1, *(chance.randint(2, 400) for _ in range(CHUNKINGS - 1))]:
        ends = [0]
        while ends[-1] < len(body):
            ends.append(ends[-1] + chance.randint(1, largest))
        if await outcome(recording, [body[a:b] for a, b in pairwise(ends)]) != whole:
            faults.append(f"differs in chunks of up to {largest} bytes")
    last_lines = [found.end() for found in re.finditer(b"\n", body)][-12:]
    cuts = {0, *last_lines, *chance.sample(range(len(body)), CUTS)} - {len(body)}
    for size in cuts:
        found = await outcome(recording, [body[:size]])
        if not may_follow_a_cut(recording.expected, whole, found):
            faults.append(f"cut at byte {size}, it gives {found}")
    runs.update(recordings=1, chunked=CHUNKINGS, truncated=len(cuts))
    return faults


async def look_up(folder: Path, runs: Counter[str]) -> list[str]:
    """Each description of a model gives its window when it is the only one that the server has."""
    pages = {
        "llama-models.json": ("llamacpp", ["/v1/models"], 8192),
        "llama-props.json": ("llamacpp", ["/props"], 8192),
        "ollama-show.json": ("ollama", ["/api/show"], 8192),
        "ollama-ps.json": ("custom", ["/api/ps", "/api/show"], 4096),
        "ollama-tags.json": ("ollama", ["/api/tags"], None),
    }
    sent, faults = json.loads((folder / "requests.json").read_text()), []
    bodies = {sent[name]["path"]: (folder / name).read_bytes() for name in pages}
    for name, (provider, paths, window) in pages.items():

        def serve(request: httpx.Request, paths: list[str] = paths) -> httpx.Response:
            path = request.url.path
            return httpx.Response(200, content=bodies[path]) if path in paths else httpx.Response(404)

        async with aclosing(model_behind(provider, serve, "smollm2-360m")) as model:
            if window is None:
                is_right = [info.name for info in await list_models(model)] == ["smollm2-360m:latest"]
            else:
                is_right = (await describe_model(model)).window == window
        faults += [] if is_right else [f"{name}: misread"]
    runs.update(descriptions=len(pages))
    return faults + [
        f"{name}: not replayed" for name in sent.keys() - pages if sent[name]["path"] not in WIRES
    ]


async def main(folder: Path) -> int:
    runs: Counter[str] = Counter()
    faults = await look_up(folder / "local", runs)
    for recording in [*hosted(folder / "hosted"), *local(folder / "local")]:
        faults += [f"{recording.path.name}: {fault}" for fault in await replay(recording, runs)]
    print(
        *faults,
        ", ".join(f"{count} {what}" for what, count in runs.items()) + f": {len(faults)} faults",
        sep="\n",
    )
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(trio.run(main, Path(sys.argv[1])) if len(sys.argv) == 2 else __doc__)
