"""Filling `${NAME}` and `${NAME:-default}` into a setting. `$${` stands for `${` itself."""

import re
from collections.abc import Mapping

from ..errors import UserError

VARIABLE = re.compile(r"\$\{(\w+)(?::-([^}]*))?\}")


def with_variables(text: str, values: Mapping[str, str]) -> str:
    parts = text.split("$${")
    return "${".join(VARIABLE.sub(lambda found: _value_of(found, values), part) for part in parts)


def _value_of(found: re.Match[str], values: Mapping[str, str]) -> str:
    if (value := values.get(found[1]) or found[2]) is None and found[1] not in values:
        raise UserError(f"it needs the variable {found[1]}, which is not set")
    return value or ""
