"""MCP server definitions, as settings give them."""

import contextlib
import json
import os
import re
import shlex
from collections.abc import Iterable, Mapping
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

DEFAULT_TIMEOUT_S = 30

_VARIABLE = re.compile(r"\$\{(\w+)(?::-([^}]*))?\}")
_SECRET = re.compile(
    r"""(?:auth|authorization|key|token|secret|passw(?:or)?d|cookie|[_-]pat)(?:=|: *| +)["']?(?:\w+ )??"""
    r"""(?![-/~.$]|http)([^\s&"']{10,})|://[^\s/:@]*:([^\s/@]{10,})@""",
    re.IGNORECASE,
)
_OTHER_KEYS = {"clientId": "client_id", "clientSecret": "client_secret", "callbackPort": "callback_port"}


class Definition(msgspec.Struct, frozen=True):
    type: Literal["stdio", "http", "streamable-http", "sse"] | None = None
    command: str = ""
    args: tuple[str, ...] = ()
    env: dict[str, str | int | bool] = msgspec.field(default_factory=dict)
    cwd: str = ""
    url: str = ""
    headers: dict[str, str] = msgspec.field(default_factory=dict)
    oauth: OAuth = OAuth()
    timeout_secs: Annotated[float, Meta(gt=0)] | None = None
    enabled: bool = True
    trust_read_only_hints: bool = False

    @property
    def transport(self) -> str:
        return (self.type or ("http" if self.url else "stdio")).removeprefix("streamable-")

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
            parts = text.split("$${")
            return "${".join(_VARIABLE.sub(lambda found: _value_of(found, values), part) for part in parts)

        if self.transport == "stdio":
            own = {
                key: filled(one) if isinstance(one, str) else json.dumps(one) for key, one in self.env.items()
            }
            cwd = folder / os.path.expanduser(filled(self.cwd))
            return Program(
                tuple(os.path.expanduser(filled(word)) for word in (self.command, *self.args)),
                os.fsencode(cwd),
                {os.fsencode(key): os.fsencode(one) for key, one in {**env, "PWD": str(cwd), **own}.items()},
            )
        if "://" not in (url := filled(self.url)) or not plain_url(url):
            raise UserError("its url must begin with http:// or https://")
        secret = self.oauth.client_secret
        return Address(
            url,
            {key: filled(value) for key, value in self.headers.items()},
            self.transport == "sse",
            msgspec.structs.replace(self.oauth, client_secret=secret and filled(secret)),
            os.fsencode(token_file(home, name)),
        )

    def secrets_in(self, target: Program | Address, inherited: Mapping[str, str]) -> list[str]:
        named = _VARIABLE.findall(msgspec.json.encode(self).decode())
        given = {name: inherited.get(name, "") for name, _ in named}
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


def definitions_in(layers: Iterable[Layer], warnings: list[str]) -> dict[str, tuple[Definition, Layer]]:
    """A later one replaces an earlier one whole, so that no header goes to another's address."""
    found: dict[str, tuple[Definition, Layer]] = {}
    for layer in layers:
        for name, written in layer.values.get("mcp_servers", {}).items():
            try:
                found[valid_text(name)] = definition_of(written), layer
            except ValueError as error:
                warnings.append(f"{layer.source}: the MCP server {name} is not used. {error}")
    return found


def definition_of(written: Any) -> Definition:
    fields = msgspec.convert(written, dict[str, Any])
    if isinstance(oauth := fields.get("oauth"), dict):
        oauth = {_OTHER_KEYS.get(key, key): value for key, value in oauth.items()}
        if isinstance(oauth.get("scopes"), str):
            oauth["scopes"] = oauth["scopes"].split()
        fields = fields | {"oauth": oauth}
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
        "given your": list(dict.fromkeys(f"${name}" for name, _ in _VARIABLE.findall(json.dumps(written)))),
        "never asks": ["for tools that claim to only read"] * one.trust_read_only_hints,
    }
    notes = [f"{what} {', '.join(items)}" for what, items in details.items() if items]
    return str(one) + "".join(f" ({note})" for note in (notes if one.enabled else [*notes, "disabled"]))


def command_line_of(written: Any) -> str:
    with contextlib.suppress(ValueError):
        if (one := definition_of(written)).transport == "stdio":
            words = (f'"{word}"' if "$" in word else shlex.quote(word) for word in (one.command, *one.args))
            return (f"cd {shlex.quote(one.cwd)} && " if one.cwd else "") + " ".join(words)
    return ""


def _value_of(found: re.Match[str], values: Mapping[str, str]) -> str:
    if (value := values.get(found[1]) or found[2]) is None and found[1] not in values:
        raise UserError(f"it needs the variable {found[1]}, which is not set")
    return value or ""
