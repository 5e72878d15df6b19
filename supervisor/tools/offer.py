"""The tool list that the model is offered. A change may cost the provider's cache, so it seldom changes."""

import re
import time
from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from ...protocol.conversation import ToolSchema
from ...protocol.text import headline
from ..context.images import know_vision, sees_images
from ..conversation.state import Conversation
from ..errors import InvalidCallError
from ..journal.entries import TOOLS_ADDED, Prefix
from ..tool_names.aliases import canonical_name, is_among
from ..tool_names.builtin import FROM_THE_START, LOADER, ON_DEMAND, WHEN_NEEDED, ToolRow
from ..tool_names.mcp import MCP
from .base import ToolContext
from .registry import find_tool, may_call, require_permitted
from .schema import schema_of

_SCREENSHOT = "screenshot_url"
_MAX_OFFERED = 128  # OpenAI takes no more.
_MAX_LOADED, _MAX_NAMED = 5, 20  # Of what a search finds.


def first_offer(call: ToolContext) -> tuple[ToolSchema, ...]:
    def permitted(rows: Iterable[ToolRow]) -> tuple[ToolSchema, ...]:
        return tuple(schema_of(call.tools[row.name]) for row in rows if may_call(call, row.name))

    if not may_call(call, LOADER.name):
        return offer_after(permitted((*FROM_THE_START, *ON_DEMAND)), call)
    loader = schema_of(call.tools[LOADER.name])
    names = (row.name for row in ON_DEMAND if may_call(call, row.name))
    names = [name for name in names if name != _SCREENSHOT or sees_images(call.conversation)]
    loader = replace(loader, description=f"{loader.description} {', '.join(names)}.")
    return offer_after((*permitted(FROM_THE_START), loader), call)


def offer_after(
    offered: tuple[ToolSchema, ...], call: ToolContext, wanted: Iterable[ToolSchema] = ()
) -> tuple[ToolSchema, ...]:
    """A tool stays, unless its server has changed it or is gone."""
    servers = call.mcp.loaded
    kept = (one if not one.name.startswith(MCP) else servers and servers.as_it_is_now(one) for one in offered)
    tools = {one.name: one for one in kept if one}
    for one in (*_needed(call), *wanted):
        if may_call(call, one.name) and not _is_denied(one.name, call):
            tools.setdefault(one.name, one)
    oldest = [name for name in tools if name.startswith(MCP)][: max(len(tools) - _MAX_OFFERED, 0)]
    return tuple(one for name, one in tools.items() if name not in oldest)


def with_tools(prefix: Prefix, tools: tuple[ToolSchema, ...], conversation: Conversation) -> Prefix:
    """The list heads every request. Where the model allows, more tools join at the end of one instead."""
    model, known = conversation.model, len(prefix.tools)
    is_cached = conversation.journal.history.last_reply and prefix.origin == model.endpoint.origin
    if is_cached and model.adds_tools and tools[:known] == prefix.tools:
        added = prefix.added | dict.fromkeys((one.name for one in tools[known:]), time.time())
        return replace(prefix, reason=TOOLS_ADDED, tools=tools, added=added)
    return replace(prefix, reason="tools", origin=model.endpoint.origin, tools=tools, added={})


def _is_denied(name: str, call: ToolContext) -> bool:
    rules = call.permissions.gate.rules if name.startswith(MCP) else ()
    return any(rule.action == "deny" and rule.pattern is None and rule.is_for(name) for rule in rules)


async def load(call: ToolContext, names: Sequence[str], query: str) -> str:
    servers = call.mcp.loaded
    if servers and query:
        await servers.settled()
    found = _search(call, query)
    wanted = [*[await _schema_called(name, call) for name in names], *found[:_MAX_LOADED]]
    prefix = call.journal.history.prefix
    assert prefix, "a call follows a request"
    if (tools := offer_after(prefix.tools, call, wanted)) != prefix.tools:
        call.journal.append(with_tools(prefix, tools, call.conversation))
    if not wanted:
        return "No tool matches. Try other words."
    others = [f"\n- {one.name}: {headline(one.description, 100)}" for one in found[_MAX_LOADED:][:_MAX_NAMED]]
    more = ("\nThese match less well, and can be loaded by name:" if others else "") + "".join(others)
    return f"You can now call {', '.join(dict.fromkeys(one.name for one in wanted))}.{more}"


def _needed(call: ToolContext) -> Iterator[ToolSchema]:
    yield from (schema_of(tool) for row in WHEN_NEEDED if (tool := call.tools[row.name]).is_needed(call))
    skills = (skill for skill in call.skills.all if skill.tools and call.skills.is_active(skill))
    names = [canonical_name(name) for skill in skills for name in skill.tools]
    yield from (schema_of(call.tools[row.name]) for row in ON_DEMAND if row.name in names)
    if servers := call.mcp.loaded:
        yield from servers.offered_unasked(call.conversation.window.tokens)
        names += call.permissions.role.tools or ()
        yield from (
            [one for one in servers.schemas if is_among(one.name, names)][: _MAX_OFFERED // 2]
            if names
            else ()
        )


async def _schema_called(name: str, call: ToolContext) -> ToolSchema:
    if name.startswith(MCP):
        schema = (await call.mcp.load().find(name))[1].schema
    else:
        schema = schema_of(find_tool(call.tools, name))
    require_permitted(call, schema.name)
    if schema.name == _SCREENSHOT:
        await know_vision(call.conversation)
        if not sees_images(call.conversation):
            raise InvalidCallError("The model in use takes text only. headless_browser gives a page's text.")
    return schema


def _search(call: ToolContext, query: str) -> list[ToolSchema]:
    """The best first. A rare word counts for more, and so does one in the name."""
    if not (words := _words(query)):
        return []
    servers = call.mcp.loaded
    schemas = [*(servers.schemas if servers else ()), *(schema_of(call.tools[row.name]) for row in ON_DEMAND)]
    texts = [(one, _words(one.name), _words(one.description)) for one in schemas if may_call(call, one.name)]
    rarity = {word: 1 / (1 + sum(word in name | about for _, name, about in texts)) for word in words}
    scored = [
        (sum(rarity[word] * (3 * (word in name) + (word in about)) for word in words), one)
        for one, name, about in texts
    ]
    return [one for score, one in sorted(scored, key=lambda pair: -pair[0]) if score]


def _words(text: str) -> set[str]:
    return {
        word.lower().removesuffix("s")
        for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+|\d+|[^\W_\x00-\x7f]+", text)
    }
