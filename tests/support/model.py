"""The only thing that tests fake: a model, served over real HTTP on loopback."""

import base64
import io
import json
import re
import threading
import time
from collections import deque
from dataclasses import dataclass, field, replace
from http.server import BaseHTTPRequestHandler
from urllib.parse import unquote, urlsplit

from PIL import Image

from .model_wires import WIRES, BadRequestError
from .server import LoopbackServer

TOKENS_IN, TOKENS_OUT = 500, 20


@dataclass(frozen=True)
class Tokens:
    input: int = TOKENS_IN  # The whole prompt, cached parts included.
    output: int = TOKENS_OUT
    cache_read: int = 0
    cache_write: int = 0


@dataclass(frozen=True)
class Turn:
    """One answer of the model."""

    text: str = ""
    calls: tuple = ()  # Pairs of a name and JSON text.
    thinking: str = ""
    stop: str | None = None  # "length" or "refusal", in whatever way the wire says so.
    usage: Tokens | None = None
    hold: threading.Event | None = None  # The stream pauses before its end until this is set.
    pause: float = 0  # Seconds between chunks, for benchmarks.
    breaks_off: bool = False
    hangs_up: bool = False  # Before any answer.
    status: int = 200
    headers: dict = field(default_factory=dict)
    body: bytes | None = None  # Sent in place of a stream.

    def __add__(self, other):
        return replace(self, text=self.text + other.text, calls=self.calls + other.calls)


def says(text, **options):
    return Turn(text=text, **options)


def calls(tool, /, **arguments):
    return Turn(calls=((tool, json.dumps(arguments)),))


def runs(command, **arguments):
    return calls("run_command", command=command, **arguments)


def writes(path, content):
    return calls("write_file", path=path, content=content)


def delegates(*prompts, **arguments):
    return sum((calls("task", prompt=prompt, **arguments) for prompt in prompts), Turn())


def refuses(status, message, **headers):
    return _json({"error": {"message": message}}, status, headers)


def _json(value, status=200, headers=()):
    headers = {"content-type": "application/json", **dict(headers)}
    return Turn(status=status, body=json.dumps(value).encode(), headers=headers)


@dataclass
class Seen:
    """A request, as the server got it."""

    path: str
    headers: dict
    raw: bytes
    port: int
    arrived: float
    answered: float = 0

    @property
    def json(self):
        return json.loads(self.raw)

    @property
    def text(self):
        return json.dumps(self.json, ensure_ascii=False)

    @property
    def wire(self):
        path = urlsplit(self.path).path
        return next((wire for ending, wire in WIRES.items() if path.endswith(ending)), None)

    @property
    def key(self):
        return self.headers.get("x-api-key") or self.headers.get("authorization", "").removeprefix("Bearer ")

    @property
    def tokens(self):
        return len(self.raw) // 4

    @property
    def messages(self):
        """As chat completions has them, whatever the wire."""
        return self.wire.messages(self.json)

    @property
    def pictures(self):
        """Wherever on the wire they are."""
        found = re.findall(rb'[",]((?:iVBORw0KGgo|/9j/)[\w+/=]+)"', self.raw)
        return [Image.open(io.BytesIO(base64.b64decode(data))) for data in found]

    @property
    def task(self):
        return next(message["content"] for message in self.messages if message["role"] == "user")

    @property
    def tools(self):
        return [tool.get("function", tool)["name"] for tool in self.json.get("tools", [])]

    @property
    def results(self):
        return [message["content"] for message in self.messages if message["role"] == "tool"]


def history_fault(messages):
    """Why the strictest of servers would refuse these messages, if it would."""
    unanswered, ids, previous = [], set(), "system"
    for message in messages[messages[0]["role"] == "system" :]:
        role = message["role"]
        if role == "tool":
            if not unanswered or unanswered.pop(0) != message["tool_call_id"]:
                return "a result without its call"
        elif unanswered:
            return "a call without its result"
        elif role in (previous, "system") or (previous, role) == ("system", "assistant"):
            return f"{role} after {previous}"
        for call in message.get("tool_calls", []):
            if call["id"] in ids or not isinstance(json.loads(call["function"]["arguments"]), dict):
                return "a repeated id or bad arguments"
            ids.add(call["id"])
            unanswered.append(call["id"])
        previous = role
    return "the model is not next" if unanswered or previous == "assistant" else None


def _fault_in(seen):
    try:
        return history_fault(seen.messages)
    except (BadRequestError, KeyError) as fault:
        return repr(fault)


def _overflow(seen, limit):
    """In llama.cpp's words, on the three wires that it serves."""
    if seen.wire.name == "ollama":
        return _json({"error": "the input length exceeds the context length"}, 400)
    message = f"request ({seen.tokens} tokens) exceeds the available context size ({limit} tokens)"
    return _json({"error": {"code": 400, "message": message, "type": "exceed_context_size_error"}}, 400)


_WRONG_KEY = refuses(401, "Invalid API key")


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = -1

    def do_POST(self):
        raw = self.rfile.read(size := int(self.headers.get("content-length", 0)))
        if len(raw) < size:  # Its sender has been killed.
            self.close_connection = True
            return
        headers = {name.lower(): value for name, value in self.headers.items()}
        seen = Seen(self.path, headers, raw, self.client_address[1], time.perf_counter())
        turn = self.server.next_turn(seen) if seen.wire else self.server.look_up(seen)
        if turn.hangs_up:
            self.close_connection = True
            return
        self.send_response(turn.status)
        streamed = {"content-type": seen.wire.content_type} if seen.wire else {}
        for name, value in (streamed | turn.headers).items():
            self.send_header(name, value)
        self.send_header("transfer-encoding", "chunked")
        self.end_headers()
        if turn.body is None:
            start, end = seen.wire.stream(turn, turn.usage or self.server.usage_of(seen))
        else:
            start, end = [turn.body] if turn.body else [], []
        for chunks in [[chunk] for chunk in start] if turn.pause else [start]:
            self._send(chunks)
            if turn.pause:
                self.wfile.flush()
                time.sleep(turn.pause)
        if turn.hold:
            self.wfile.flush()
            turn.hold.wait(60)
        if turn.breaks_off:
            self.close_connection = True
        else:
            self._send([*end, b""])
        seen.answered = time.perf_counter()

    def do_GET(self):
        self.do_POST()

    def _send(self, chunks):
        self.wfile.write(b"".join(b"%X\r\n%b\r\n" % (len(chunk), chunk) for chunk in chunks))

    def log_message(self, *_):
        pass


class Model(LoopbackServer):
    """Gives the queued turns in order, then says "Done.". The path of a request chooses the wire."""

    request_queue_size = 128

    def __init__(self, checks_history=True, tls=None):
        super().__init__(_Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.root = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.url = f"{self.root}/v1"
        self.models = ["test-model"]  # Those that it lists. It answers to any name.
        self.window = None  # The one that it reports.
        self.limit = None  # The one that it enforces. With one, usage is counted from the request.
        self.key = None  # The one that it requires.
        self.usage = Tokens()
        self.otherwise = says("Done.")
        self.requests, self.lookups, self.faults = [], [], []
        self.client_ports = []  # In the order of connecting. Handler threads may run in any order.
        self.sees = None  # Whether it reports that it takes pictures.
        self.slots = None  # The number that it reports.
        self._turns, self._checks_history, self._by_task = deque(), checks_history, {}
        self.start()

    def script(self, *turns):
        """Each is a Turn, or a function from the request to one."""
        self._turns = deque(turns)

    def script_for(self, task, *turns):
        """For every conversation whose first message holds these words, as a helper's does."""
        self._by_task[task] = turns

    def asked(self, task):
        return [seen for seen in self.requests if task in seen.task]

    def next_turn(self, seen):
        """A request that is refused uses up no turn."""
        self.requests.append(seen)
        if self.key and seen.key != self.key:
            return _WRONG_KEY
        if self._checks_history and (fault := _fault_in(seen)):
            self.faults.append(fault)
            return refuses(400, fault)
        if self.limit and seen.tokens > self.limit:
            return _overflow(seen, self.limit)
        if task := next((task for task in self._by_task if task in seen.task), None):
            step = sum(message["role"] == "assistant" for message in seen.messages)
            turn = [*self._by_task[task][step:], self.otherwise][0]
        else:
            turn = self._turns.popleft() if self._turns else self.otherwise
        return turn(seen) if callable(turn) else turn

    def usage_of(self, seen):
        return replace(self.usage, input=seen.tokens) if self.limit else self.usage

    def look_up(self, seen):
        self.lookups.append(seen)
        if self.key and seen.key != self.key:
            return _WRONG_KEY
        path = unquote(urlsplit(seen.path).path)
        window = {"max_input_tokens" if "anthropic-version" in seen.headers else "max_model_len": self.window}
        facts = {"general.architecture": "llama", "llama.context_length": self.window}
        pages = {
            "/v1/models": {"data": [{"id": name, **window} for name in self.models]},
            **{f"/v1/models/{name}": {"id": name, **window} for name in self.models},
            "/props": (self.window or self.slots or self.sees is not None)
            and {
                "default_generation_settings": {"n_ctx": self.window},
                "total_slots": self.slots,
                "modalities": {"vision": self.sees},
            },
            "/api/tags": {"models": [{"name": name} for name in self.models]},
            "/api/show": {"model_info": facts, "capabilities": ["completion", "tools"]},
        }
        return _json(pages[path]) if pages.get(path) else refuses(404, "Not found")

    def verify_request(self, _, address):
        self.client_ports.append(address[1])
        return True

    @property
    def results(self):
        """What the model has been told by its tools, as of the latest request."""
        return self.requests[-1].results
