"""MCP tool schemas in the form that every provider takes. One that is refused would fail the request."""

import contextlib
import re
from collections.abc import Collection
from typing import Any

import msgspec

from ...protocol.conversation import ToolSchema
from ...protocol.mcp import ServerTool
from ..tool_names.mcp import fit_name, mcp_tool_name, with_hash

Schema = dict[str, Any]

_MAX_DESCRIPTION_CHARS = 1024
_MAX_DEPTH, _MAX_NODES = 8, 600
_TYPES = ("object", "array", "string", "integer", "number", "boolean")
_NUMBER = (int, float)
_KEPT: dict[str, tuple[type, ...]] = {
    **dict.fromkeys(("minimum", "maximum"), _NUMBER),
    "default": (str, bool, *_NUMBER),
}


class Adapted(msgspec.Struct, frozen=True):
    schema: ToolSchema
    original: ServerTool
    renamed: dict[str, str]  # The server's own names for arguments, by ours.
    nullable: tuple[str, ...] = ()  # It requires these, if only as null, which our schemas cannot say.

    def arguments_for_server(self, given: dict[str, Any]) -> dict[str, Any]:
        """In a call that was written as text, every value is text."""
        properties = self.schema.parameters["properties"]
        typed = {key: _as_declared(value, properties.get(key, {})) for key, value in given.items()}
        return dict.fromkeys(self.nullable) | {self.renamed.get(key, key): one for key, one in typed.items()}


def adapted(server: str, tool: ServerTool, taken: Collection[str]) -> Adapted:
    """Raises `ValueError` for a schema that is not JSON."""
    root = msgspec.json.decode(tool.schema, type=Schema)
    whole = _Simplifier(root).merged(root)
    properties: Schema = {}
    renamed: dict[str, str] = {}
    for key, value in whole.get("properties", {}).items():
        ours = fit_name(re.sub(r"[^\w.-]", "_", key, flags=re.ASCII) or "_", key)
        if ours != key and (ours in properties or ours in whole["properties"]):
            ours = with_hash(ours, key)
        properties[ours], renamed[ours] = value, key
    needed = whole.get("required", ())
    nullable = tuple(key for key in needed if _takes_null(root, key))
    required = [ours for ours, key in renamed.items() if key in needed and key not in nullable]
    parameters = {"type": "object", "properties": properties, "required": required}
    description = tool.description.strip()[:_MAX_DESCRIPTION_CHARS] or tool.name
    return Adapted(
        ToolSchema(mcp_tool_name(server, tool.name, taken), description, parameters), tool, renamed, nullable
    )


class _Simplifier:
    """References are written out, as far as the limits allow. The server still checks what is left out."""

    def __init__(self, root: Schema) -> None:
        self._root, self._room = root, _MAX_NODES

    def merged(self, schema: Schema) -> Schema:
        """At the top, no provider takes a choice of schemas."""
        whole = self._simple(schema, 0)
        for option in whole.get("anyOf", ()):
            whole["properties"] = option.get("properties", {}) | whole.get("properties", {})
        return whole

    def _simple(self, schema: Any, depth: int) -> Schema:
        self._room -= 1
        if not isinstance(schema, dict) or depth > _MAX_DEPTH or (self._room < 0 and depth > 1):
            return {}
        simple: Schema = {}
        for part in (self._referred(schema), *_listed(schema.get("allOf"))):
            simple = _joined(simple, self._simple(part, depth + 1) if part else {})
        written = [*_listed(schema.get("anyOf")), *_listed(schema.get("oneOf"))]
        options = [self._simple(one, depth + 1) for one in written if one != {"type": "null"}]
        simple = _joined(simple, options[0] if len(options) == 1 else {"anyOf": options} if options else {})
        return _joined(simple, self._own(schema, depth))

    def _own(self, schema: Schema, depth: int) -> Schema:
        own = {key: value for key, value in schema.items() if type(value) in _KEPT.get(key, ())}
        if isinstance(description := schema.get("description"), str):
            own["description"] = description[:_MAX_DESCRIPTION_CHARS]
        kinds = [kind for kind in _listed(schema.get("type")) if kind in _TYPES]
        if len(kinds) == 1:
            own["type"] = kinds[0]
        choices = [one for one in _listed(schema.get("enum", schema.get("const"))) if one is not None]
        if choices and all(isinstance(one, str) for one in choices):
            own |= {"type": "string", "enum": choices}
        elif choices:  # Some providers take only text there.
            own["description"] = (
                f"{own.get('description', '')} One of {msgspec.json.encode(choices[:50]).decode()}.".lstrip()
            )
        if isinstance(properties := schema.get("properties"), dict):
            own |= {
                "type": "object",
                "properties": {key: self._simple(one, depth + 1) for key, one in properties.items()},
            }
        if names := [name for name in _listed(schema.get("required")) if isinstance(name, str)]:
            own["required"] = names
        if own.get("type") == "array":
            own["items"] = self._simple(schema.get("items"), depth + 1)
        return own

    def _referred(self, schema: Schema) -> Any:
        if not isinstance(reference := schema.get("$ref"), str) or not reference.startswith("#"):
            return None
        place: Any = self._root
        with contextlib.suppress(LookupError, TypeError, ValueError):
            for step in reference.split("/")[1:]:
                place = place[
                    int(step) if isinstance(place, list) else step.replace("~1", "/").replace("~0", "~")
                ]
            return place
        return None


def _joined(earlier: Schema, later: Schema) -> Schema:
    both = earlier | later
    if properties := earlier.get("properties", {}) | later.get("properties", {}):
        both["properties"] = properties
    required = dict.fromkeys([*earlier.get("required", ()), *later.get("required", ())])
    both.pop("required", None)
    return both | ({"required": names} if (names := [one for one in required if one in properties]) else {})


def _takes_null(root: Schema, key: str) -> bool:
    match root:
        case {"properties": dict(properties)} if isinstance(one := properties.get(key), dict):
            return "null" in _listed(one.get("type")) or {"type": "null"} in _listed(one.get("anyOf"))
        case _:
            return False


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else ([value] if value is not None else [])


def _as_declared(value: Any, schema: Schema) -> Any:
    if isinstance(value, str) and schema.get("type", "string") != "string":
        with contextlib.suppress(ValueError, RecursionError):
            return msgspec.json.decode(value)
    return value
