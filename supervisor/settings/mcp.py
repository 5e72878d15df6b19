"""MCP server definitions, as settings give them."""

import contextlib
import json
import os
import re
import shlex
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import quote

import msgspec
from msgspec import Meta

from ...protocol.mcp import Address, OAuth, Program
from ...protocol.text import valid_text
from ..errors import UserError, did_you_mean
from .hosts import plain_url, without_password
from .layers import Layer
from .variables import VARIABLE, with_variables

_CONNECT_S, _SILENCE_S, _CALL_S = 30, 600, 4 * 3600
_MIN_TIMEOUT_MS = 1000  # As in Claude Code. A lower one was most likely meant as seconds.

_SHELL_VARIABLE = re.compile(r"\$\{?(\w+)")
_SECRET = re.compile(
    r"""(?:auth|authorization|key|token|secret|passw(?:or)?d|cookie|[_-]pat)(?:=|: *| +)["']?(?:\w+ )??"""
    r"""(?![-/~.$]|http)([^\s&"']{10,})|://[^\s/:@]*:([^\s/@]{10,})@""",
    re.IGNORECASE,
)
_OTHER_KEYS = {
    "clientId": "client_id",
    "clientSecret": "client_secret",
    "callbackPort": "callback_port",
    "headersHelper": "headers_helper",
}
_COMMENT_KEYS = re.compile(r"description|name|title|comment|[_$/].*")
_KEYS_OF = {"stdio": ("command", "args"), "http": ("url", "headers", "headers_helper", "oauth")}


class Definition(msgspec.Struct, frozen=True):
    type: Literal["stdio", "http", "streamable-http", "sse"] | None = None
    command: str = ""
    args: tuple[str, ...] = ()
    env: dict[str, str | int | bool] = msgspec.field(default_factory=dict)
    cwd: str = ""
    url: str = ""
    headers: dict[str, str] = msgspec.field(default_factory=dict)
    headers_helper: str = ""
    oauth: OAuth = OAuth()
    timeout_secs: Annotated[float, Meta(gt=0)] | None = None
    connect_secs: Annotated[float, Meta(gt=0)] | None = None
    timeout: float = 0  # Claude Code's key: milliseconds for a whole call.
    enabled: bool = True
    trust_read_only_hints: bool = False

    @property
    def transport(self) -> str:
        return (self.type or ("http" if self.url else "stdio")).removeprefix("streamable-")

    @property
    def connect_limit_s(self) -> float:
        return self.connect_secs or self.timeout_secs or _CONNECT_S

    @property
    def silence_limit_s(self) -> float:
        """How long a request may go without an answer or progress."""
        return self.timeout_secs or max(_SILENCE_S, self.timeout / 1000)

    @property
    def call_limit_s(self) -> float:
        """Progress does not extend it."""
        return self.timeout / 1000 if self.timeout >= _MIN_TIMEOUT_MS else max(_CALL_S, self.silence_limit_s)

    @property
    def command_line(self) -> str:
        """What runs on this machine, as a shell would read it."""
        words = (f'"{word}"' if "$" in word else shlex.quote(word) for word in (self.command, *self.args))
        line = " ".join(words) if self.transport == "stdio" else self.headers_helper
        return f"cd {shlex.quote(self.cwd)} && {line}" if line and self.cwd else line

    def with_defaults(self, connect_ms: int, call_ms: int) -> "Definition":
        """Those of Claude Code's variables. A server's own limits win."""
        if self.timeout_secs:
            return self
        return msgspec.structs.replace(
            self,
            connect_secs=self.connect_secs or connect_ms / 1000 or None,
            timeout=self.timeout if self.timeout >= _MIN_TIMEOUT_MS else call_ms,
        )

    def __str__(self) -> str:
        """Without what may be a secret."""
        if self.transport == "stdio":
            return shlex.join([self.command, *self.args])
        return without_password(self.url.partition("?")[0])

    def target(
        self, name: str, folder: Path, home: Path, env: Mapping[str, str], inherited: Mapping[str, str]
    ) -> Program | Address:
        """A key reaches a server only where its definition names the variable."""
        values = {**inherited, "CLAUDE_PROJECT_DIR": str(folder), "BOSUN_PROJECT_DIR": str(folder)}

        def filled(text: str) -> str:
            return with_variables(text, values)

        def program(argv: Iterable[str], more: Mapping[str, str]) -> Program:
            own = {
                key: filled(one) if isinstance(one, str) else json.dumps(one) for key, one in self.env.items()
            }
            cwd = folder / os.path.expanduser(filled(self.cwd))
            given = {**env, "PWD": str(cwd), **more, **own}
            return Program(
                tuple(argv),
                os.fsencode(cwd),
                {os.fsencode(key): os.fsencode(one) for key, one in given.items()},
            )

        if self.transport == "stdio":
            return program((os.path.expanduser(filled(word)) for word in (self.command, *self.args)), {})
        if "://" not in (url := filled(self.url)) or not plain_url(url):
            raise UserError("its url must begin with http:// or https://")
        secret, helper = self.oauth.client_secret, None
        if self.headers_helper:
            named = {
                key: values[key] for key in _SHELL_VARIABLE.findall(self.headers_helper) if key in values
            }
            about = {"CLAUDE_CODE_MCP_SERVER_NAME": name, "CLAUDE_CODE_MCP_SERVER_URL": url}
            helper = program(("/bin/sh", "-c", self.headers_helper), named | about)
        return Address(
            url,
            {key: filled(value) for key, value in self.headers.items()},
            self.transport == "sse",
            msgspec.structs.replace(self.oauth, client_secret=secret and filled(secret)),
            os.fsencode(token_file(home, name)),
            helper,
        )

    def secrets_in(self, target: Program | Address, inherited: Mapping[str, str]) -> list[str]:
        named = VARIABLE.findall(msgspec.json.encode(self).decode())
        names = [*(name for name, _ in named), *_SHELL_VARIABLE.findall(self.headers_helper)]
        given = {name: inherited.get(name, "") for name in names}
        if isinstance(target, Program):
            given |= {name: os.fsdecode(target.env[os.fsencode(name)]) for name in self.env}
            line = " ".join(target.argv)
        else:
            given |= {**target.headers, "secret": target.oauth.client_secret or ""}
            line = target.url
        return likely_secrets("\n".join([line, *(f"{name}={value}" for name, value in given.items())]))


def likely_secrets(text: str) -> list[str]:
    """What follows a name such as API_KEY or --token, and the password in an address."""
    return [valid_text(found[1] or found[2]) for found in _SECRET.finditer(text)]


def token_file(home: Path, name: str) -> Path:
    return home / "mcp-auth" / f"{quote(name, safe='')}.json"


def definitions_in(
    layers: Iterable[Layer], env: Mapping[str, str], warnings: list[str]
) -> dict[str, tuple[Definition, Layer]]:
    """A later one replaces an earlier one whole, so that no header goes to another's address."""
    found: dict[str, tuple[Definition, Layer]] = {}
    connect_ms, call_ms = (_milliseconds(name, env, warnings) for name in ("MCP_TIMEOUT", "MCP_TOOL_TIMEOUT"))
    for layer in layers:
        for name, written in layer.values.get("mcp_servers", {}).items():
            try:
                found[valid_text(name)] = definition_of(written).with_defaults(connect_ms, call_ms), layer
            except ValueError as error:
                warnings.append(f"{layer.source}: the MCP server {name} is not used. {error}")
    return found


def _milliseconds(name: str, env: Mapping[str, str], warnings: list[str]) -> int:
    """0 if it is not set."""
    if re.fullmatch(r"[0-9]{1,15}", text := env.get(name, "").strip()) and int(text) >= _MIN_TIMEOUT_MS:
        return int(text)
    if text:
        warnings.append(f"{name} is not used. It must be a number of milliseconds, from {_MIN_TIMEOUT_MS}.")
    return 0


def unused_keys_in(layers: Iterable[Layer]) -> Iterator[str]:
    """A warning for each server that is used, but not with all that its definition says."""
    for layer in layers:
        for name, written in layer.values.get("mcp_servers", {}).items():
            with contextlib.suppress(ValueError):
                if keys := ", ".join(_unused_keys(written)):
                    yield valid_text(f"{layer.source}: the MCP server {name} is used without {keys}.")


def _unused_keys(written: Any) -> Iterator[str]:
    definition = definition_of(written)
    if not definition.enabled:
        return
    is_local = definition.transport == "stdio"
    unused = {*_KEYS_OF["http" if is_local else "stdio"]}
    unused |= set() if is_local or definition.headers_helper else {"env", "cwd"}
    known = {*Definition.__struct_fields__, "disabled"} - unused
    for key, value in written.items():
        if value and _OTHER_KEYS.get(key, key) not in known and not _COMMENT_KEYS.fullmatch(key):
            yield key
    for key in written.get("oauth", ()):
        if _OTHER_KEYS.get(key, key) not in OAuth.__struct_fields__:
            yield f"oauth.{key}"
    if written.get("timeout") and definition.timeout < _MIN_TIMEOUT_MS:
        yield f"timeout (it is in milliseconds, from {_MIN_TIMEOUT_MS}; timeout_secs takes seconds)"


def definition_of(written: Any) -> Definition:
    fields = {_OTHER_KEYS.get(key, key): one for key, one in msgspec.convert(written, dict[str, Any]).items()}
    if isinstance(oauth := fields.get("oauth"), dict):
        # A redirect URI must match to the letter, and a client for Claude Code is registered with this name.
        host = {"callback_host": "localhost"} if "callbackPort" in oauth else {}
        oauth = host | {_OTHER_KEYS.get(key, key): value for key, value in oauth.items()}
        if isinstance(oauth.get("scopes"), str):
            oauth["scopes"] = oauth["scopes"].split()
        fields = fields | {"oauth": oauth}
    if not isinstance(fields.get("timeout", 0), int | float):
        del fields["timeout"]  # Other agents write "30s" and the like. It is named as unused.
    if fields.get("disabled") is True:
        fields = fields | {"enabled": False}
    for key in fields.keys() - Definition.__struct_fields__:
        if hint := did_you_mean(key, Definition.__struct_fields__, cutoff=0.8):
            raise ValueError(f"It has the key {key!r}.{hint}")
    definition = msgspec.convert(fields, Definition)
    msgspec.json.encode(definition)  # Refuses text that is not Unicode.
    if not (definition.command if definition.transport == "stdio" else definition.url):
        raise ValueError("It needs a command, or a url.")
    return definition


def describe_server(written: Any) -> str:
    """All that decides what runs, or what is sent where, for a user who is asked to trust it."""
    try:
        one = definition_of(written)
    except ValueError as error:
        return f"not usable. {error}"
    details = {
        "in": [one.cwd] if one.cwd else [],
        "with": [f"{name}={value}" for name, value in one.env.items()],
        "headers": list(one.headers),
        "runs for its headers:": [one.headers_helper] if one.headers_helper else [],
        "given your": list(dict.fromkeys(f"${name}" for name, _ in VARIABLE.findall(json.dumps(written)))),
        "never asks": ["for tools that claim to only read"] * one.trust_read_only_hints,
    }
    notes = [f"{what} {', '.join(items)}" for what, items in details.items() if items]
    return str(one) + "".join(f" ({note})" for note in (notes if one.enabled else [*notes, "disabled"]))


def command_line_of(written: Any) -> str:
    with contextlib.suppress(ValueError):
        return definition_of(written).command_line
    return ""
