"""The only thing that tests fake: a model, served over real HTTP on loopback."""

import itertools
import json
import threading
import time
from collections import deque
from dataclasses import dataclass, field, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

TOKENS_IN, TOKENS_OUT = 500, 20
_call_numbers = itertools.count()


@dataclass(frozen=True)
class Turn:
    """One answer of the model."""

    text: str = ""
    calls: tuple = ()  # Pairs of a name and JSON text.
    thinking: str = ""
    stop: str | None = None
    hold: threading.Event | None = None  # The stream pauses before its end until this is set.
    pause: float = 0  # Seconds between chunks, for benchmarks.
    breaks_off: bool = False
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


def refuses(status, message, **headers):
    body = json.dumps({"error": {"message": message}}).encode()
    return Turn(status=status, body=body, headers={"content-type": "application/json", **headers})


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
    def messages(self):
        return self.json["messages"]

    @property
    def tools(self):
        return [tool["function"]["name"] for tool in self.json.get("tools", [])]

    @property
    def results(self):
        return [message["content"] for message in self.messages if message["role"] == "tool"]


def history_fault(messages):
    """Why the strictest of servers would refuse these messages, if it would."""
    unanswered, ids, previous = [], set(), "system"
    for message in messages[1:]:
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


def chat_stream(turn):
    deltas = [{"reasoning_content": turn.thinking}] if turn.thinking else []
    deltas += [{"content": turn.text[at : at + 9]} for at in range(0, len(turn.text), 9)]
    for index, (name, arguments) in enumerate(turn.calls):
        first = {"index": index, "id": f"c{next(_call_numbers)}", "function": {"name": name}}
        deltas += [
            {"tool_calls": [first]},
            {"tool_calls": [{"index": index, "function": {"arguments": arguments}}]},
        ]
    ending = [
        {"choices": [{"delta": {}, "finish_reason": turn.stop or ("tool_calls" if turn.calls else "stop")}]},
        {"choices": [], "usage": {"prompt_tokens": TOKENS_IN, "completion_tokens": TOKENS_OUT}},
    ]
    return [_event({"choices": [{"delta": delta}]}) for delta in deltas], [
        *map(_event, ending),
        b"data: [DONE]\n\n",
    ]


def _event(data):
    return f"data: {json.dumps(data)}\n\n".encode()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = -1

    def do_POST(self):
        raw = self.rfile.read(int(self.headers["content-length"]))
        headers = {name.lower(): value for name, value in self.headers.items()}
        seen = Seen(self.path, headers, raw, self.client_address[1], time.perf_counter())
        turn = self.server.next_turn(seen)
        self.send_response(turn.status)
        for name, value in {"content-type": "text/event-stream", **turn.headers}.items():
            self.send_header(name, value)
        self.send_header("transfer-encoding", "chunked")
        self.end_headers()
        start, end = chat_stream(turn) if turn.body is None else ([turn.body], [])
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

    def _send(self, chunks):
        self.wfile.write(b"".join(b"%X\r\n%b\r\n" % (len(chunk), chunk) for chunk in chunks))

    def log_message(self, *_):
        pass


class Model(ThreadingHTTPServer):
    """Gives the queued turns in order, then says "Done."."""

    request_queue_size = 64

    def __init__(self, checks_history=True):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.requests, self.faults = [], []
        self._turns, self._checks_history = deque(), checks_history
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def script(self, *turns):
        """Each is a Turn, or a function from the request to one."""
        self._turns = deque(turns)

    def next_turn(self, seen):
        self.requests.append(seen)
        if self._checks_history and (fault := history_fault(seen.messages)):
            self.faults.append(fault)
            return refuses(400, fault)
        turn = self._turns.popleft() if self._turns else says("Done.")
        return turn(seen) if callable(turn) else turn

    def handle_error(self, *_):
        pass  # Tests cut connections on purpose.

    @property
    def results(self):
        """What the model has been told by its tools, as of the latest request."""
        return self.requests[-1].results
