"""Settings layers: user files, environment and flags, and how they merge.

A later layer replaces values and adds to lists, so none can drop a rule.
"""

import contextlib
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, get_args

import msgspec

from ..errors import UsageError, did_you_mean
from ..processes.environment import loads_code_from
from .addresses import vendor_addresses
from .presets import PRESETS
from .schema import CLAUDE_PERMISSIONS, RULE, Permission, Settings, provider_at
from .validation import field_types, location_of, parse_object, read_settings_file, validate

FILE_NAMES = ("settings.json", "settings.local.json")
COMMAND_LINE = "the command line"

# A layer that names another host or provider drops these, so that no key goes to the wrong server.
_OF_A_HOST = ("api_key_command", "headers")
_OF_A_PROVIDER = ("model", "base_url", "fallback_models", *_OF_A_HOST)


class Layer(msgspec.Struct, frozen=True):
    source: str  # As users are told of it.
    values: dict[str, Any]
    project: Path | None = None  # Set if a repository may have supplied it.
    # For a plugin's hooks. Only a plugin's layer has any.
    plugin_variables: Mapping[str, str] = msgspec.field(default_factory=dict)


def claude_folder() -> Path:
    return Path(os.path.expanduser(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude"))


def variables_in(layers: Iterable[Layer], *, of_projects: bool) -> dict[str, str]:
    """The setting `env`. The user's own is kept apart, since only that reaches bosun's own programs."""
    chosen = (layer for layer in layers if bool(layer.project) == of_projects)
    return {name: value for layer in chosen for name, value in layer.values.get("env", {}).items()}


def variables_for_outside(layers: Iterable[Layer]) -> dict[str, str]:
    """What of the project's `env` may reach a program outside the sandbox, such as a hook."""
    return {
        name: value
        for layer in layers
        for name, value in layer.values.get("env", {}).items()
        if layer.project and not loads_code_from(layer.project, name, value)
    }


def home_folder(env: Mapping[str, str]) -> Path:
    return Path(os.path.realpath(os.path.expanduser(env.get("BOSUN_HOME") or "~/.bosun")))


def user_layers(home: Path, warnings: list[str]) -> list[Layer]:
    paths = (home / name for name in FILE_NAMES)
    return [Layer(str(path), file_values(read_settings_file(path), path, warnings)) for path in paths]


def run_layers(env: Mapping[str, str], flags: Mapping[str, Any], warnings: list[str]) -> list[Layer]:
    """The environment, where BOSUN_MODEL gives `model` and so on, then the command line."""
    # In `endpoints`, so that each is for its own provider alone, and a base_url wins.
    layers = [Layer(source, {"endpoints": {name: url}}) for name, source, url in vendor_addresses(env)]
    if "provider" in flags and not env.get("BOSUN_PROVIDER"):  # BOSUN_MODEL is then meant for this one.
        layers.append(Layer(COMMAND_LINE, {"provider": flags["provider"]}))
    for name, kind in field_types(Settings).items():
        if value := env.get(variable := f"BOSUN_{name.upper()}"):
            with contextlib.suppress(msgspec.ValidationError, UnicodeError):  # Reported by the check below.
                value = msgspec.convert(value, kind, strict=False)
            layers.append(Layer(variable, _checked({name: value}, variable, warnings)))
    layers.append(Layer(COMMAND_LINE, _checked(flags, COMMAND_LINE, warnings)))
    if any(layer.values.get("disposable") for layer in layers):  # First, so that a flag can say otherwise.
        layers.insert(0, Layer("--disposable", {"permission": "auto", "sandbox": "off"}))
    return layers


def address_from_environment(provider: str, layers: Iterable[Layer]) -> str | None:
    """The address in the vendor's own variable, such as ANTHROPIC_BASE_URL."""
    variables = PRESETS[provider].address_variables if provider in PRESETS else ()
    return next((layer.values["endpoints"][provider] for layer in layers if layer.source in variables), None)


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
        values = _combined(_kept_for(layer.values, values), layer.values)
        for key in ("instruction_files", "fallback_models"):
            if key in layer.values:  # An order of preference, which adding to would not change.
                values[key] = layer.values[key]
    return msgspec.convert(values, Settings)


def _kept_for(later: dict[str, Any], values: dict[str, Any]) -> dict[str, Any]:
    provider, addresses = later.get("provider"), (values.get("base_url"), later.get("base_url"))
    earlier = values.get("provider") or ("base_url" in values and provider_at(values["base_url"]))
    if provider and earlier and provider != earlier:
        return {key: value for key, value in values.items() if key not in _OF_A_PROVIDER}
    if (
        all(addresses)
        and len({str(url).strip().partition("//")[2].partition("/")[0] for url in addresses}) > 1
    ):
        return {key: value for key, value in values.items() if key not in _OF_A_HOST}
    return values


def _checked(values: Mapping[str, Any], place: str, warnings: list[str]) -> dict[str, Any]:
    if isinstance(mode := values.get("permission"), str):
        values = {**values, "permission": CLAUDE_PERMISSIONS.get(mode, mode)}
    return validate(values, Settings, place, warnings)


def _combined(earlier: Any, later: Any) -> Any:
    if isinstance(earlier, dict) and isinstance(later, dict):
        return earlier | {key: _combined(earlier.get(key), value) for key, value in later.items()}
    return earlier + later if isinstance(earlier, list) and isinstance(later, list) else later
