"""What a page logs or throws, in words."""

import re

from .devtools import Fields


def logged(call: Fields) -> str:
    first, *rest = [_shown(one) for one in call["args"]] or [""]

    def filled(slot: re.Match[str]) -> str:
        value = rest.pop(0) if rest else slot[0]
        return "" if slot[0] == "%c" else value

    return " ".join([re.sub("%[sdifoOc]", filled, first), *rest])


def thrown(details: Fields) -> str:
    """A syntax error has no stack to say where it is."""
    words = _shown(details["exception"]) if "exception" in details else details["text"]
    if (url := details.get("url")) and url not in words:
        return f"{words} ({url}:{details['lineNumber'] + 1})"
    return words


def _shown(value: Fields) -> str:
    if "preview" in value and value.get("subtype") in (None, "array"):
        members = (
            f"{one['name']}: {one.get('value', one['type'])}" for one in value["preview"]["properties"]
        )
        return f"{{{', '.join(members)}}}"
    return str(value.get("value", value.get("description", value["type"])))
