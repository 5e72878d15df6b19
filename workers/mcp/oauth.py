"""OAuth for MCP servers. The SDK runs the flow; tokens are kept in one owner-only file per server."""

import contextlib
import json
import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import httpx2
import trio
from mcp.client import oauth

from ...protocol.mcp import Address, Signed, SignInAt, TokenInUse
from ...protocol.system.atomic import lock_directory, replace_file
from ...protocol.text import valid_text
from ..runtime import JobError, Pipe
from .http import http_client, root_cause

_ISSUER = "issuer"
_REVOKING_S = 15


class _Store:
    def __init__(self, target: Address, pipe: Pipe) -> None:
        self._path, self._pipe = Path(os.fsdecode(target.token_file)), pipe

    async def get(self, key: oauth.StoreKey, /) -> str | None:
        value = self.read(str(key))
        try:
            return self._announced(key, value)
        except ValueError:  # It is damaged.
            await self.compare_and_set(key, value, None, None)
            return None

    async def compare_and_set(
        self, key: oauth.StoreKey, expected: str | None, value: str | None, ttl: int | None, /
    ) -> bool:
        # Two sessions may refresh at once, and a refresh token works only once.
        with lock_directory(self._path.parent):
            if self.read(str(key)) != expected:
                return False
            self._write(str(key), self._announced(key, value), ttl)
        return True

    def read(self, key: str) -> str | None:
        return self._entries().get(key, {}).get("value")

    def save(self, key: str, value: str) -> None:
        with lock_directory(self._path.parent):
            self._write(key, value, None)

    def _write(self, key: str, value: str | None, ttl: int | None) -> None:
        entries = self._entries() | {key: {"value": value, "expires": ttl and time.time() + ttl}}
        kept = {name: entry for name, entry in entries.items() if entry["value"] is not None}
        replace_file(self._path, json.dumps(kept, indent=2).encode(), new_mode=0o600)

    def _entries(self) -> dict[str, Any]:
        """A damaged file means signing in again."""
        try:
            entries = json.loads(self._path.read_bytes()).items()
            return {key: one for key, one in entries if not one["expires"] or one["expires"] > time.time()}
        except (FileNotFoundError, ValueError, LookupError, TypeError, AttributeError):
            return {}

    def _announced(self, key: oauth.StoreKey, value: str | None) -> str | None:
        if (
            value
            and key.kind == "tokens"
            and (tokens := oauth.StoredTokens.model_validate_json(value).tokens)
        ):
            for token in filter(None, (tokens.access_token, tokens.refresh_token)):
                self._pipe.send(TokenInUse(token))
        return value


def auth_for(target: Address, pipe: Pipe) -> oauth.UserAuth:
    """It never opens a browser."""
    store, given = _Store(target, pipe), target.oauth
    client = None
    if given.client_id and (issuer := store.read(_ISSUER)):
        client = oauth.RegisteredClient(
            issuer=issuer, client_id=given.client_id, client_secret=given.client_secret
        )
    is_fixed = bool(given.client_id or given.callback_port)
    settings = oauth.ServerSettings(
        client=client,
        scopes=given.scopes,
        redirect_uri=f"http://{given.callback_host}:{given.callback_port or 0}/callback"
        if is_fixed
        else None,
        allow_fixed_redirect_uri=is_fixed,
    )
    app = oauth.OAuthApp(
        "bosun",
        store=store,
        server_settings={target.url: settings},
        http_client_factory=lambda: http_client(target.url, {}),
    )
    return app.auth(target.url, user_id="user")


async def sign_in(target: Address, pipe: Pipe) -> Signed:
    async def show(url: str) -> None:
        """The SDK gives a local address that leads on to the real one, which a browser elsewhere needs."""
        nursery.start_soon(report, url)

    async def report(url: str) -> None:
        async with http_client(url, {}) as client:
            pipe.send(SignInAt((await client.get(url)).headers.get("location", url)))

    with _explained():
        if target.oauth.client_id:
            found = await auth_for(target, pipe).discover()
            _Store(target, pipe).save(_ISSUER, found.authorization_server.issuer)
        async with trio.open_nursery() as nursery:
            await oauth.authorize_in_browser(auth_for(target, pipe), open_url=show)
    return Signed()


async def sign_out(target: Address, pipe: Pipe) -> Signed:
    with trio.move_on_after(_REVOKING_S), contextlib.suppress(oauth.OAuthError, httpx2.HTTPError, ValueError):
        return Signed(await auth_for(target, pipe).delete_tokens())
    return Signed()


@contextlib.contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # The SDK's own messages say what the server did.
        cause = root_cause(error)
        if isinstance(cause, oauth.PreRegistrationRequiredError):
            raise JobError(
                "It registers no clients by itself. Register one there, and give it as oauth.client_id."
            ) from None
        raise JobError(valid_text(str(cause) or type(cause).__name__)) from None
