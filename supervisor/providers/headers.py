"""Extra request headers, from the `headers` setting and from the vendors' variables."""

import re
from collections.abc import Mapping

from ..errors import UsageError
from ..settings.presets import PRESETS

_OPENAI = {"OPENAI_ORG_ID": "openai-organization", "OPENAI_PROJECT_ID": "openai-project"}
_NAME = r"[A-Za-z0-9!#$%&'*+.^_`|~-]+"
_FRAMING = ("content-length", "transfer-encoding", "connection")


def inherited_headers(provider: str, env: Mapping[str, str]) -> dict[str, str]:
    named = _OPENAI.items() if provider == "openai" else ()
    headers = dict(_checked(name, env[variable], variable) for variable, name in named if env.get(variable))
    variable = PRESETS[provider].headers_variable
    lines = (line.partition(":") for line in env.get(variable, "").split("\n") if line.strip())
    return headers | dict(_checked(name if colon else "", value, variable) for name, colon, value in lines)


def configured_headers(headers: Mapping[str, str], env: Mapping[str, str]) -> dict[str, str]:
    def value_of(found: re.Match[str]) -> str:
        if found[1] not in env:
            raise UsageError(f"The setting headers uses ${{{found[1]}}}, which is not set.")
        return env[found[1]]

    return dict(
        _checked(name, re.sub(r"\$\{(\w+)\}", value_of, value), "The setting headers")
        for name, value in headers.items()
    )


def _checked(name: str, value: str, source: str) -> tuple[str, str]:
    """A value is never quoted, since it may be a secret."""
    name, value = name.strip().lower(), value.strip()
    if not re.fullmatch(_NAME, name):
        raise UsageError(f"{source} has a header without a valid name. One looks like X-Team: payments.")
    if name in _FRAMING:
        raise UsageError(f"{source} has the header {name}, which only bosun can set. Remove it.")
    if not (value.isascii() and value.isprintable()):
        raise UsageError(f"{source} gives {name} a value that is not one line of ASCII.")
    return name, value
