"""From what the model wrote to a validated tool, or to a message that lets it try again."""

from typing import Any

import msgspec

from ...protocol.conversation import ToolCall
from ..errors import InvalidCallError, did_you_mean
from .aliases import translate_arguments, translate_call
from .base import Tool
from .catalog import find_tool


def parse_call(call: ToolCall) -> Tool:
    find_tool(call.name)  # An unknown name is worth more to the model than a complaint about its arguments.
    name, arguments = translate_call(call.name, _decoded(call))
    tool = find_tool(name)
    known = tool.__struct_encode_fields__
    arguments = translate_arguments(
        {key: value for key, value in arguments.items() if value is not None}, known
    )
    try:
        # Not ignored: `rm *` with a `cwd` that was dropped would run in the wrong folder.
        if unknown := [key for key in arguments if key not in known]:
            raise msgspec.ValidationError(
                f"There is no argument `{unknown[0]}`.{did_you_mean(unknown[0], known)}"
            )
        return msgspec.convert(arguments, tool, strict=False)
    except msgspec.ValidationError as error:
        usage = ", ".join(
            field.encode_name + "?" * (not field.required) for field in msgspec.structs.fields(tool)
        )
        raise InvalidCallError(f"{str(error).removesuffix('.')}. Call it as {name}({usage}).") from None


def arguments_as_written(call: ToolCall) -> dict[str, Any]:
    try:
        return _decoded(call)
    except InvalidCallError:
        return {}


def _decoded(call: ToolCall) -> dict[str, Any]:
    try:
        # With no text at all, a finished call has no arguments, and a cut one has lost them.
        return msgspec.json.decode(
            call.arguments.strip() or ("" if call.is_cut else "{}"), type=dict[str, Any]
        )
    except (msgspec.DecodeError, RecursionError) as error:
        if call.is_cut:
            raise InvalidCallError(
                "This call was cut off by the output limit and was not run. Send less at once: for example, "
                "write the first part of a file, then add the rest with edit_file."
            ) from None
        raise InvalidCallError(
            f"The arguments are not a JSON object ({error}). Send the call again."
        ) from None
