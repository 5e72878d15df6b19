"""Settings layers: user files, environment and flags, and how they merge.

A later layer replaces values and adds to lists, so none can drop a rule.
"""

import contextlib
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, get_args

import msgspec

from ..errors import UsageError, did_you_mean
from .presets import PRESETS
from .schema import CLAUDE_PERMISSIONS, RULE, Permission, Settings, provider_at
from .validation import location_of, parse_object, read_settings_file, validate

FILE_NAMES = ("settings.json", "settings.local.json")

_OLLAMA_HOST = re.compile(r"(\w+://)?(\[[^]]*\]|[^:/]*)(:\d+)?(/.*)?")
# The same variable tells the server where to listen, so it often means every interface.
_LOOPBACK_FOR = {"": "127.0.0.1", "0.0.0.0": "127.0.0.1", "[::]": "[::1]"}


class Layer(msgspec.Struct, frozen=True):
    source: str  # As users are told of it.
    values: dict[str, Any]
    project: Path | None = None  # Set if a repository may have supplied it.


def home_folder(env: Mapping[str, str]) -> Path:
    return Path(os.path.realpath(os.path.expanduser(env.get("BOSUN_HOME") or "~/.bosun")))


def user_layers(home: Path, warnings: list[str]) -> list[Layer]:
    paths = (home / name for name in FILE_NAMES)
    return [Layer(str(path), file_values(read_settings_file(path), path, warnings)) for path in paths]


def run_layers(env: Mapping[str, str], flags: Mapping[str, Any], warnings: list[str]) -> list[Layer]:
    """The environment, where BOSUN_MODEL gives `model` and so on, then the command line."""
    layers = _vendor_addresses(env)
    if "provider" in flags and not env.get("BOSUN_PROVIDER"):  # BOSUN_MODEL is then meant for this one.
        layers.append(Layer("the command line", {"provider": flags["provider"]}))
    for field in msgspec.structs.fields(Settings):
        if value := env.get(variable := f"BOSUN_{field.name.upper()}"):
            with contextlib.suppress(msgspec.ValidationError, UnicodeError):  # Reported by the check below.
                value = msgspec.convert(value, field.type, strict=False)
            layers.append(Layer(variable, _checked({field.name: value}, variable, warnings)))
    layers.append(Layer("the command line", _checked(flags, "the command line", warnings)))
    if any(layer.values.get("disposable") for layer in layers):  # First, so that a flag can say otherwise.
        layers.insert(0, Layer("--disposable", {"permission": "auto", "sandbox": "off"}))
    return layers


def address_from_environment(provider: str, layers: Iterable[Layer]) -> str | None:
    """The address in the vendor's own variable, such as ANTHROPIC_BASE_URL."""
    variable = PRESETS[provider].address_variable if provider in PRESETS else None
    return next((layer.values["endpoints"][provider] for layer in layers if layer.source == variable), None)


def _vendor_addresses(env: Mapping[str, str]) -> list[Layer]:
    """They go in `endpoints`, so that each is for its own provider alone, and a base_url wins."""
    return [
        Layer(preset.address_variable, {"endpoints": {name: _ollama_url(url) if name == "ollama" else url}})
        for name, preset in PRESETS.items()
        if (url := env.get(preset.address_variable, "").strip().rstrip("/"))
    ]


def _ollama_url(host: str) -> str:
    """As Ollama's clients read it: the port is 11434 only if there is no scheme."""
    if not (match := _OLLAMA_HOST.fullmatch(host)):
        return host
    scheme, name, port, path = match.groups("")
    default_port = "" if scheme else ":11434"
    return f"{scheme or 'http://'}{_LOOPBACK_FOR.get(name, name)}{port or default_port}{path}"


def file_values(content: bytes | None, path: Path, warnings: list[str]) -> dict[str, Any]:
    values = parse_object(content, path)
    names = (*get_args(Permission), *CLAUDE_PERMISSIONS)
    if isinstance(mode := values.get("permission"), str) and mode and mode not in names:
        warnings.append(f"{path}: no permission is called {mode!r}, so it is ask.{did_you_mean(mode, names)}")
        values["permission"] = "ask"
    if values.pop("disposable", None):
        warnings.append(f"{path}: disposable is ignored. Only --disposable or BOSUN_DISPOSABLE can set it.")
    values = _checked(values, str(path), warnings)
    for action, texts in values.get("permissions", {}).items():
        for text in texts:
            if not RULE.fullmatch(text.strip()):
                raise UsageError(
                    f"{location_of(text, content or b'', path)}: permissions.{action} has {text!r}, "
                    "which is no rule. Write a tool's name, or one with a pattern, as in "
                    "run_command(git push*)."
                )
    return values


def merge(layers: Iterable[Layer]) -> Settings:
    values: dict[str, Any] = {}
    for layer in layers:
        values = _combined(_kept_for(layer.values.get("provider"), values), layer.values)
        if "instruction_files" in layer.values:  # An order of preference, which adding to would not change.
            values["instruction_files"] = layer.values["instruction_files"]
    return msgspec.convert(values, Settings)


def _kept_for(provider: str | None, values: dict[str, Any]) -> dict[str, Any]:
    """A model and an address belong to their provider. Another's key must not be sent there."""
    earlier = values.get("provider") or ("base_url" in values and provider_at(values["base_url"]))
    if provider and earlier and provider != earlier:
        return {key: value for key, value in values.items() if key not in ("model", "base_url")}
    return values


def _checked(values: Mapping[str, Any], place: str, warnings: list[str]) -> dict[str, Any]:
    if isinstance(mode := values.get("permission"), str):
        values = {**values, "permission": CLAUDE_PERMISSIONS.get(mode, mode)}
    return validate(values, Settings, place, warnings)


def _combined(earlier: Any, later: Any) -> Any:
    if isinstance(earlier, dict) and isinstance(later, dict):
        return earlier | {key: _combined(earlier.get(key), value) for key, value in later.items()}
    return earlier + later if isinstance(earlier, list) and isinstance(later, list) else later
