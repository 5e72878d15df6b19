"""Tool calls that a model wrote as text, because its server has no parser for them or that one failed."""

import itertools
import json
import re
from collections.abc import Callable, Iterator
from typing import Any

import msgspec

from ...protocol.conversation import Assistant, Text, ToolCall
from ..tools.json_repair import loose_object, loose_value

# Code comes first, so that a call which is only being shown is passed over.
_BLOCK = re.compile(
    r"```.*?(?:```|\Z)|~~~.*?(?:~~~|\Z)|`[^`\n]*+`"
    r"|<tool_call>(?P<tagged>.*?)(?:</tool_call>|\Z)"
    r"|(?P<bare><function=.*?(?:</function>|\Z)|<invoke name=.*?(?:</invoke>|\Z))",
    re.DOTALL,
)
_XML = re.compile(r'<(function|invoke)(?:=| name=)"?([\w.-]+)"?>(.*)</\1>', re.DOTALL)
_PARAMETER = re.compile(r'\s*+<parameter(?:=| name=)"?([\w-]+)"?>\n?(.*?)\n?</parameter>\s*+', re.DOTALL)
_NAME_AND_PAIRS = re.compile(r"([\w.-]+)\s*+(<arg_key>.*)", re.DOTALL)
_PAIR = re.compile(r"\s*+<arg_key>([\w-]+)</arg_key>\s*+<arg_value>(.*?)</arg_value>\s*+", re.DOTALL)
_WRAPPERS = re.compile(r"</?(?:function_calls|tool_call)>\s*+")
_CALL_LIKE = re.compile(r"\s*+(?:[{\[<]|[\w.-]++\s*+<)")
_MAX_CALLS = 100
_SENTENCE_ENDS = (".", "!", "。")

Written = tuple[str, dict[str, Any]]


def with_written_calls(reply: Assistant, is_tool: Callable[[str], bool]) -> Assistant:
    """The reply as if its server had parsed them. One that was cut off may hold half a call, and is left."""
    if reply.calls or reply.stop != "end":
        return reply
    written, rest = _find(reply.text, is_tool)
    if not written:
        return reply
    thinking = (part for part in reply.parts if not isinstance(part, Text))
    calls = (ToolCall("", name, json.dumps(arguments, ensure_ascii=False)) for name, arguments in written)
    return msgspec.structs.replace(reply, parts=(*thinking, *([Text(rest)] if rest else []), *calls))


def has_unread_call(text: str) -> bool:
    return any(_CALL_LIKE.match(match["tagged"] or match["bare"]) for match in _meant(text))


def _find(text: str, is_tool: Callable[[str], bool]) -> tuple[list[Written], str]:
    def real(found: list[Written]) -> list[Written]:
        return found if all(is_tool(name) for name, _ in found) else []

    if text.lstrip().startswith(("{", "[", "```")) and (whole := real(_from_json(text))):
        return whole, ""
    written: list[Written] = []
    rest, position = "", 0
    for match in _meant(text):
        body = (match["tagged"] or match["bare"]).strip()
        if found := real(_from_xml(body) or _from_json(body)):
            written += found
            rest, position = rest + text[position : match.start()], match.end()
    return written, _WRAPPERS.sub("", rest + text[position:]).strip()


def _meant(text: str) -> Iterator[re.Match[str]]:
    """A model that reports what a file told it to do must not do it by reporting.

    So a call has to begin a line, follow another, or end the reply after a whole sentence.
    """
    position, end = 0, len(text.rstrip())
    for match in itertools.islice((m for m in _BLOCK.finditer(text) if m["tagged"] or m["bare"]), _MAX_CALLS):
        before = _WRAPPERS.sub("", text[position : match.start()])
        line = before.rpartition("\n")[2]
        is_last = match.end() >= end and line.rstrip().endswith(_SENTENCE_ENDS) and line[:1] not in "> \t"
        if not line or (position and not before.strip()) or is_last:
            yield match
            position = match.end()


def _from_json(text: str) -> list[Written]:
    value = loose_value(text)
    calls = [_as_call(one) for one in (value if isinstance(value, list) else [value])]
    return [call for call in calls if call] if all(calls) else []


def _as_call(value: Any) -> Written | None:
    match value:
        case {"function": dict() as inner}:
            return _as_call(inner)
        case {"description": _}:
            return None  # A tool's definition, not a call of it.
        case {"name": str(name), "arguments": given} | {"name": str(name), "parameters": given}:
            arguments = loose_object(given) if isinstance(given, str) else given
            return (name, arguments) if isinstance(arguments, dict) else None
        case _:
            return None


def _from_xml(text: str) -> list[Written]:
    if match := _XML.fullmatch(text):
        name, arguments = match[2], _pairs(_PARAMETER, match[3])
        arguments = loose_object(match[3]) if arguments is None else arguments
    elif match := _NAME_AND_PAIRS.fullmatch(text):
        name, arguments = match[1], _pairs(_PAIR, match[2])
    else:
        return []
    return [] if arguments is None else [(name, arguments)]


def _pairs(pattern: re.Pattern[str], text: str) -> dict[str, Any] | None:
    """None unless they make up the whole text."""
    matches = list(_adjacent(pattern, text))
    is_whole = not text[matches[-1].end() if matches else 0 :].strip()
    return {match[1]: match[2] for match in matches} if is_whole else None


def _adjacent(pattern: re.Pattern[str], text: str) -> Iterator[re.Match[str]]:
    position = 0
    while match := pattern.match(text, position):
        yield match
        position = match.end()
