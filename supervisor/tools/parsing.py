"""Parsing a tool call into a validated tool, or into an error that lets the model try again."""

import functools
from collections.abc import Mapping
from typing import Any, get_origin, get_type_hints

import msgspec

from ...protocol.conversation import ToolCall
from ..errors import InvalidCallError, did_you_mean
from ..tool_names.aliases import translate_arguments, translate_call
from ..tool_names.builtin import is_tool
from ..tool_names.mcp import MCP
from .base import Tool
from .builtin.mcp import McpCall
from .json_repair import loose_value
from .registry import find_tool

_WRAPPERS = ("arguments", "parameters", "args", "input")


def parse_call(call: ToolCall, tools: Mapping[str, type[Tool]]) -> Tool:
    if not is_tool(call.name):  # That is worth more to the model than a complaint about its arguments.
        find_tool(tools, call.name)
    return parse_arguments(*translate_call(call.name, _decoded(call)), tools)


def parse_arguments(name: str, arguments: dict[str, Any], tools: Mapping[str, type[Tool]]) -> Tool:
    if name.startswith(MCP):
        return McpCall(name, arguments)
    tool = find_tool(tools, name)
    known = tool.__struct_encode_fields__
    given = {key: value for key, value in _unwrapped(arguments, known).items() if value is not None}
    arguments = _with_lists(translate_arguments(given, known), tool)
    try:
        # Not ignored: `rm *` with a `host` that was dropped would run on the wrong machine.
        if unknown := [key for key in arguments if key not in known]:
            raise msgspec.ValidationError(
                f"There is no argument `{unknown[0]}`.{did_you_mean(unknown[0], known)}"
            )
        return msgspec.convert(arguments, tool, strict=False)
    except msgspec.ValidationError as error:
        usage = ", ".join(
            field.encode_name + ("" if field.required else "?") for field in msgspec.structs.fields(tool)
        )
        fault = str(error) if str(error).endswith((".", "?")) else f"{error}."
        raise InvalidCallError(f"{fault} Call it as {name}({usage}).") from None


def _unwrapped(arguments: dict[str, Any], known: tuple[str, ...]) -> dict[str, Any]:
    """Small models put the whole call, or a wrapper from it, where its arguments belong."""
    wrappers = [key for key in arguments if key != "name" or key in known]
    if len(wrappers) == 1 and wrappers[0] in _WRAPPERS and isinstance(arguments[wrappers[0]], dict):
        return arguments[wrappers[0]]
    return arguments


def _with_lists(arguments: dict[str, Any], tool: type[Tool]) -> dict[str, Any]:
    """A list may come as its JSON text, as it must in a call written in XML, or as its only item."""
    for name in _list_fields(tool) & arguments.keys():
        value = arguments[name]
        if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
            value = loose_value(value)
        if value is not None:
            arguments[name] = value if isinstance(value, list) else [value]
    return arguments


@functools.cache
def _list_fields(tool: type[Tool]) -> frozenset[str]:
    fields = get_type_hints(tool).items()
    return frozenset(name for name, kind in fields if get_origin(kind) in (list, tuple))


def arguments_as_written(call: ToolCall) -> dict[str, Any]:
    try:
        return _decoded(call)
    except InvalidCallError:
        return {}


def _decoded(call: ToolCall) -> dict[str, Any]:
    if call.is_cut:  # Even if it parses: some servers close the JSON that the limit left open.
        raise InvalidCallError(
            "This call was cut off by the output limit and was not run. Send less at once: for example, "
            "write the first part of a file, then add the rest with edit_file."
        )
    try:
        return msgspec.json.decode(call.arguments.strip() or "{}", type=dict[str, Any])
    except (msgspec.DecodeError, RecursionError) as error:
        raise InvalidCallError(
            f"The arguments are not a JSON object ({error}). Send the call again."
        ) from None
