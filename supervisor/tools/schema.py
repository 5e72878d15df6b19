"""A tool's JSON Schema, in the small subset that every provider and chat template understands."""

import functools
from typing import Any, cast

import msgspec.inspect as inspect

from ...protocol.conversation import ToolSchema
from .base import Tool

_SCALARS = {
    inspect.StrType: "string",
    inspect.IntType: "integer",
    inspect.FloatType: "number",
    inspect.BoolType: "boolean",
}


@functools.cache
def schema_of(tool: type[Tool]) -> ToolSchema:
    parameters = _schema(inspect.type_info(tool))
    for name in tool.unlisted:
        del parameters["properties"][name]
    return ToolSchema(tool.tool_name(), " ".join((tool.__doc__ or "").split()), parameters)


def _schema(info: inspect.Type) -> dict[str, Any]:
    """Not `msgspec.json.schema`: Ollama drops its references, and its nulls and titles cost tokens."""
    match info:
        case inspect.StructType(fields=fields):
            properties = {field.encode_name: _schema(field.type) for field in fields}
            required = [field.encode_name for field in fields if field.required]
            return {"type": "object", "properties": properties, "required": required}
        case inspect.UnionType(types=types):
            [only] = (option for option in types if not isinstance(option, inspect.NoneType))
            return _schema(only)
        case inspect.ListType(item_type=item) | inspect.VarTupleType(item_type=item):
            return {"type": "array", "items": _schema(item)}
        case inspect.LiteralType(values=values):
            return {"type": "string", "enum": list(values)}
        case _:
            return {"type": _SCALARS[cast(Any, type(info))]}
