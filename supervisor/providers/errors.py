"""Provider errors: classifying them, detecting a context window overflow, and advising the user."""

import json
import math
import re
from collections.abc import Mapping
from typing import Any, Literal

from ...protocol.text import printable, valid_text
from ..errors import UserError
from .base import Endpoint

ErrorKind = Literal[
    "unreachable",
    "proxy",
    "certificate",
    "moved",
    "silent",
    "cut",
    "malformed",
    "key",
    "key_command",
    "forbidden",
    "quota",
    "not_found",
    "no_tools",
    "overflow",
    "bad_call",
    "loading",
    "busy",
    "refused",
]

NO_MODEL_LIST: tuple[ErrorKind, ...] = ("not_found", "malformed", "refused")  # When asked for its models.

_UNDER_V1 = ("openai", "openrouter", "groq", "huggingface", "llamacpp", "lmstudio", "custom")
_MAX_READ_CHARS = 4000
_MAX_SHOWN_CHARS = 600
_ADVICE: dict[ErrorKind, str] = {
    "unreachable": "Nothing is answering at {server}. Start the server, or check base_url and the network.",
    "proxy": "The proxy did not connect to {server}. Check HTTPS_PROXY, or add the host to NO_PROXY.",
    "certificate": "No trusted connection to {server} could be made. If your company has a certificate of "
    "its own, name its file in SSL_CERT_FILE. If the server has none, use http:// in base_url.",
    "moved": "{server} points to another address, which is not followed. If you trust it, set base_url.",
    "silent": "{server} stopped answering. Try again, or raise the limit named below in settings.json.",
    "cut": "The reply from {server} broke off. Try again.",
    "malformed": "{server} did not answer as a model server does. Check base_url{path_hint}.",
    "key": "{server} did not accept the API key. Run `bosun login` (in a session: /login), or set "
    "{key_variable}.",
    "forbidden": "{server} refused access. The API key may not have access to this model; see below.",
    "quota": "The account at {server} has no credit or quota left. Add some, or choose another provider.",
    "not_found": "{server} does not know the model {model}. Check its name, and base_url{path_hint}.",
    "no_tools": "{model} cannot call tools at {server}. Choose another model, or turn them on there.",
    "overflow": "The context window of {model} is full. Use a model with a larger one, or "
    "`bosun continue /compact` (in a session: /compact).",
    "bad_call": "{model} wrote a call that {server} could not read. Try again.",
    "loading": "{server} is still loading the model. Try again when it is ready.",
    "busy": "{server} is busy or failing. Try again in a while.",
    "refused": "{server} refused the request. Its reason is below; another model may accept it.",
}
_NO_KEY = "{server} needs an API key. Run `bosun login` (in a session: /login), or set {key_variable}."
_NO_KEY_VARIABLE = "{server} needs an API key. Run `bosun login` (in a session: /login)."
_COMMANDS_KEY = "{server} did not accept the API key that {key_command} printed. Check it, or sign in again."
_NOT_PULLED = "Ollama at {server} does not have the model {model}. Get it with `ollama pull {model}`."
_NO_LIST = "{server} has no list of models at this address. Check base_url{path_hint}."

# Words decide before the status, since servers send one fault under many statuses. The first match holds.
_WORDINGS: tuple[tuple[ErrorKind, str], ...] = (
    (
        "quota",
        r"insufficient[_ ](quota|credits|balance)|credit balance is too low|billing_(error|hard_limit)",
    ),
    ("quota", r"(reached|exceeded) your (specified |monthly )[\w ]*(limits|credits)|key limit exceeded"),
    ("bad_call", r"tool_use_failed|error parsing tool call"),
    ("refused", r"failed to parse tool call arguments|jinja|requires more system memory|flagged"),
    ("no_tools", r"does not support tools|support tool use|enable-auto-tool-choice"),
    ("loading", r"loading model|model is (\w+ )?loading|is currently loading"),
    ("key", r"invalid_api_key|api key not valid|authentication_error"),
    ("not_found", r"model_not_found|not_found_error|not a valid model|model not exist|invalid model"),
    (
        "not_found",
        r"\bmodel \S+ (not found|does not exist)|supported api model names|model identifier is invalid",
    ),
    ("busy", r"overloaded|rate_limit|server_error|\bapi_error"),
)


class ModelError(UserError):
    """`window` and `size`, in tokens, are what the server said of an overflow."""

    def __init__(
        self, kind: ErrorKind, text: str, window: int | None = None, size: int | None = None
    ) -> None:
        super().__init__(text)
        self.kind: ErrorKind = kind
        self.window, self.size = window, size

    @property
    def words(self) -> str:
        """The server's own, without the advice above them."""
        return str(self).partition("\n")[2]


class ProviderError(Exception):
    """One attempt failed. It stays within this package: what cannot be mended leaves as a `ModelError`."""

    def __init__(self, kind: ErrorKind, detail: str = "", *, may_retry: bool | None = None) -> None:
        super().__init__(kind, detail)
        self.kind: ErrorKind = kind
        self.detail = " ".join(valid_text(detail[:_MAX_READ_CHARS]).split())
        self.may_retry = kind in ("cut", "busy", "loading") if may_retry is None else may_retry
        self.status: int | None = None
        self.headers: Mapping[str, str] = {}
        self.fields: Mapping[str, Any] = {}  # The server's error object.

    def explained(self, endpoint: Endpoint, wait_s: float | None = None) -> ModelError:
        if self.kind == "forbidden" and not endpoint.has_key:
            self.kind = "key"
        advice = self._advice(endpoint).format(
            server=endpoint.server,
            model=endpoint.model,
            key_variable=endpoint.key_variable,
            key_command=endpoint.key_command and endpoint.key_command.name,
            path_hint="" if endpoint.provider not in _UNDER_V1 else " (it usually ends in /v1)",
        )
        if wait_s and self.kind == "busy":
            advice += f" It asks for a wait of {math.ceil(wait_s):,} s."
        text = f"{advice}\n  {self.words(endpoint)}" if self.detail else advice
        sizes = sizes_in(self.detail) if self.kind == "overflow" else ()
        return ModelError(self.kind, text, *sizes)

    def words(self, endpoint: Endpoint) -> str:
        """Servers quote a key that they refuse, and a key that is being tried is not yet redacted."""
        is_secret = endpoint.key and len(endpoint.key) >= 8
        detail = self.detail.replace(endpoint.key or "", "[key]") if is_secret else self.detail
        return printable(detail[:_MAX_SHOWN_CHARS])

    def _advice(self, endpoint: Endpoint) -> str:
        if self.kind == "key" and endpoint.key_command:
            return _COMMANDS_KEY
        if self.kind == "key" and not endpoint.key_variable:
            return _NO_KEY_VARIABLE
        if self.kind == "key" and not endpoint.key:
            return _NO_KEY
        if self.kind == "not_found" and not endpoint.model:
            return _NO_LIST
        if self.kind == "not_found" and re.search(r"model ['\"].+['\"] not found", self.detail):
            return _NOT_PULLED  # Known by its wording, since `custom` may be Ollama too.
        return (
            _NOT_PULLED if (self.kind, endpoint.provider) == ("not_found", "ollama") else _ADVICE[self.kind]
        )


def from_response(status: int, headers: Mapping[str, str], body: bytes) -> ProviderError:
    if 300 <= status < 400:
        return ProviderError("moved", f"HTTP {status}: {headers.get('location', '')}")
    text = body.decode(errors="replace")
    try:
        error = _classified(json.loads(text), status, f"HTTP {status}: ")
    except (ValueError, RecursionError):
        error = _classified(text, status, f"HTTP {status}: ")
    error.headers = headers
    if error.kind in ("busy", "refused") and "x-should-retry" in headers:
        error.may_retry = headers["x-should-retry"] == "true"
    return error


def from_stream(error: Any) -> ProviderError:
    """An error inside a 200, which may carry the status that it would have had."""
    match error:
        case {"code": int(status)} | {"status_code": int(status)} if 400 <= status < 600:
            return _classified(error, status)
        case {"type": "invalid_request_error"} | {"code": "invalid_prompt"}:
            return _classified(error, 400)
        case _:
            return _classified(error, None)


def _classified(body: Any, status: int | None, prefix: str = "") -> ProviderError:
    fields = _innermost(body)
    message = _message_of(fields)[:_MAX_READ_CHARS]
    labels = " ".join(str(fields.get(name) or "")[:100] for name in ("type", "code"))
    error = ProviderError(_kind_of(status, f"{labels} {message}".lower()), prefix + message)
    error.fields, error.status = fields, status
    return error


def _innermost(error: Any) -> dict[str, Any]:
    """Servers nest their words in many ways."""
    match error:
        case [inner, *_] | {"error": dict(inner)} if inner:
            return _innermost(inner)
        case dict():
            return error
        case _:
            return {"message": error}


def _message_of(fields: dict[str, Any]) -> str:
    words = next(filter(None, map(fields.get, ("message", "error", "detail"))), fields.get("message", fields))
    message = words if isinstance(words, str) else json.dumps(words)
    match fields:
        case {"metadata": {"raw": str(upstream)}}:  # OpenRouter's own message is "Provider returned error".
            return f"{message}: {upstream}"
        case _:
            return message


def _kind_of(status: int | None, words: str) -> ErrorKind:
    if status and status < 300:
        return "malformed"
    is_over_allowance = "request too large for" in words  # That of a whole minute, so no wait helps.
    if status == 413 or is_over_allowance or (status != 429 and is_overflow(words)):
        return "overflow"
    for kind, pattern in _WORDINGS:
        if re.search(pattern, words):
            return kind
    by_status: dict[int | None, ErrorKind] = {
        None: "cut",
        401: "key",
        402: "quota",
        403: "forbidden",
        404: "not_found",
        407: "proxy",
        408: "busy",
        409: "busy",
        429: "busy",
    }
    return by_status.get(status, "busy" if (status or 0) >= 500 else "refused")


# The many ways in which servers say that a prompt does not fit the context window.
_OVERFLOW = (
    r"(prompt|input) (is )?too long|context_length_exceeded|exceed_context_size|request_too_large"
    r"|(exceeds?|exceeded|longer than|greater than) (the |this |model's |available |max |maximum )*"
    r"(context|model length)|maximum (context|prompt) length|reduce the length of the messages"
    r"|input token count .* exceeds|context (size has been exceeded|length of only)|context the overflows"
    r"|`max_new_tokens` must be"
)
_NUMBER = r"(\d[\d,]{0,14})"
# In each list the more exact wording comes first.
_WINDOW = (
    r"> # maximum",
    r"context limit: \d+ \+ \d+ > #",
    r"(?:context|prompt|model) (?:length|size|window) (?:is |of |of only |\()#",
    r"n_ctx: #",
    r"tokens allowed \(#",
    r"must be <= #",
    r"\blimit #, requested",
)
_SIZE = (
    r"# in the messages",
    r"has # input tokens",
    r"too long: # tokens",
    r"context limit: # \+",
    r"(?:resulted in|requested|requested about|contains|keep the first|given:) #",
    r"(?:request|input|input token count) \(#",
    r"n_keep: #",
)


def is_overflow(words: str) -> bool:
    return bool(re.search(_OVERFLOW, words.lower()))


def sizes_in(words: str) -> tuple[int | None, int | None]:
    """The window and the prompt, in tokens, where the server names them."""
    size = _first(_SIZE, words)
    output = _first([r"# in the output"], words) or 0  # OpenRouter gives only the sum and its terms.
    return _first(_WINDOW, words), size - output if size and size > output else size


def _first(patterns: tuple[str, ...] | list[str], words: str) -> int | None:
    for pattern in patterns:
        if found := re.search(pattern.replace("#", _NUMBER), words, re.IGNORECASE):
            return int(found[1].replace(",", "")) or None
    return None
