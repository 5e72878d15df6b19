"""Provider discovery: servers that are running, API keys that are set, and model files on disk."""

import contextlib
import itertools
from collections.abc import Iterator, Mapping
from pathlib import Path

import msgspec
import trio

from ...protocol.text import counted
from ..errors import UserError
from ..providers.endpoints import (
    VENDORS,
    NotSetUpError,
    address_of,
    configured_provider,
    endpoint_at,
    models_at,
)
from ..providers.errors import ModelError
from ..providers.keys import KeyStore
from ..settings.hosts import without_password
from ..settings.presets import PRESETS
from ..settings.schema import Settings

_PROBE_S = 1.5
_MODEL_FOLDERS = (
    "models",
    ".cache/llama.cpp",
    "Library/Caches/llama.cpp",
    ".lmstudio/models",
    ".cache/lm-studio/models",
    ".cache/huggingface/hub",
)
_FILE_PATTERNS = ("*.gguf", "*/*.gguf", "*/*/*.gguf", "*/snapshots/*/*.gguf")
_MAX_FILES = 50


class DiscoveredServer(msgspec.Struct, frozen=True):
    provider: str
    base_url: str
    state: str
    is_ready: bool = False
    models: tuple[str, ...] = ()
    answers: bool = False  # Something does at this address, if only to refuse.

    @property
    def is_server(self) -> bool:
        return self.provider not in VENDORS


async def discover_providers(settings: Settings, keys: KeyStore) -> list[DiscoveredServer]:
    """One for each provider, in the table's order. A vendor is not contacted."""
    found: dict[str, DiscoveredServer] = {}
    if configured := configured_provider(settings):
        with contextlib.suppress(UserError):  # Its row says so.
            keys.start_on(configured, address_of(configured, settings), settings)

    async def look(provider: str) -> None:
        try:
            base_url = address_of(provider, settings)
            is_vendor = provider in VENDORS
            found[provider] = (
                _vendor(provider, base_url, keys)
                if is_vendor
                else await _server(provider, base_url, settings, keys)
            )
        except NotSetUpError:
            variable = PRESETS[provider].address_variables[-1]
            found[provider] = DiscoveredServer(provider, "", f"needs an address ({variable})")
        except UserError as error:
            found[provider] = DiscoveredServer(provider, PRESETS[provider].base_url, str(error))

    async with trio.open_nursery() as nursery:
        for name in PRESETS:
            nursery.start_soon(look, name)
    return [found[name] for name in PRESETS]


def model_files(env: Mapping[str, str]) -> list[Path]:
    return list(itertools.islice(_model_files(Path(env.get("HOME") or Path.home())), _MAX_FILES))


def _model_files(home: Path) -> Iterator[Path]:
    for folder, pattern in itertools.product(_MODEL_FOLDERS, _FILE_PATTERNS):
        yield from sorted(filter(Path.is_file, (home / folder).glob(pattern)))


def _vendor(provider: str, base_url: str, keys: KeyStore) -> DiscoveredServer:
    if command := keys.command(provider, base_url):
        return DiscoveredServer(provider, base_url, f"key from {command.name}", True)
    if not (key := keys.find(provider, base_url)):
        return DiscoveredServer(provider, base_url, f"needs a key ({PRESETS[provider].key_variable})")
    if keys.is_rejected(key.value):
        return DiscoveredServer(provider, base_url, "key rejected")
    state = f"key in {key.source}" if key.is_inherited else "key saved"
    if base_url != PRESETS[provider].base_url:
        state += f", for {without_password(base_url)}"
    return DiscoveredServer(provider, base_url, state, True)


async def _server(provider: str, base_url: str, settings: Settings, keys: KeyStore) -> DiscoveredServer:
    endpoint = endpoint_at(provider, base_url, "", keys)
    state = "not running"
    with trio.move_on_after(_PROBE_S):
        try:
            models = await models_at(endpoint, settings)
        except ModelError as error:
            if error.kind == "key":
                state = "key rejected" if endpoint.has_key else "needs a key"
            elif error.kind == "key_command":
                state = "api_key_command failed"
            elif error.kind != "unreachable":
                state = "no list of models"
        else:
            is_rejected = bool(endpoint.key and keys.is_rejected(endpoint.key))
            state = "key rejected" if is_rejected else counted(len(models), "model")
            return DiscoveredServer(
                provider, base_url, f"{state} at {endpoint.server}", bool(models), tuple(models), answers=True
            )
    return DiscoveredServer(
        provider, base_url, f"{state} at {endpoint.server}", answers=state != "not running"
    )
