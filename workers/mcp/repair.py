"""Middleware that repairs a faulty tool or content block. For one, the SDK would refuse the whole list."""

from collections.abc import Awaitable, Callable
from typing import Any

from mcp import types
from pydantic import TypeAdapter, ValidationError

_BLOCK: TypeAdapter[Any] = TypeAdapter(types.ContentBlock)


async def repair_result(message: Any, call_next: Callable[[Any], Awaitable[Any]]) -> Any:
    match message.method, result := await call_next(message):
        case "tools/list", {"tools": list(tools)}:
            named = (one for one in tools if isinstance(one, dict) and isinstance(one.get("name"), str))
            return result | {"tools": list(map(_tool, named))}
        case "tools/call", {"content": list(blocks)}:
            return result | {"content": list(map(_block, blocks))}
        case _:
            return result


def _tool(given: dict[str, Any]) -> dict[str, Any]:
    schema = _mapping(given.get("inputSchema"))
    required = schema.get("required")
    schema |= {
        "type": "object",
        "properties": {key: _mapping(one) for key, one in _mapping(schema.get("properties")).items()},
        "required": [one for one in required if isinstance(one, str)] if isinstance(required, list) else [],
    }
    return {
        **{key: given[key] for key in ("name", "title", "description") if isinstance(given.get(key), str)},
        "inputSchema": schema,
        "annotations": {"readOnlyHint": _mapping(given.get("annotations")).get("readOnlyHint") is True},
    }


def _mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _block(given: Any) -> Any:
    try:
        _BLOCK.validate_python(given)
    except ValidationError:
        return {"type": "text", "text": "[A part of the answer that cannot be read]"}
    return given
