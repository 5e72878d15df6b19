"""Which tools are in the model's list. Each change of it costs the provider's cache, so it seldom changes."""

import re
from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from ...protocol.conversation import ToolSchema
from ...protocol.text import headline
from ..agent.state import Session
from ..context.images import know_vision, sees
from ..errors import InvalidCallError
from ..skills.prompt import is_active
from ..tool_names.aliases import canonical_name, is_among
from ..tool_names.mcp import MCP
from .base import Tool, schema_of
from .builtin.load_tools import LoadTools
from .builtin.web import ScreenshotUrl
from .registry import FROM_THE_START, ON_DEMAND, WHEN_CALLED_FOR, find_tool, may_call, require_permitted

_MAX_OFFERED = 128  # OpenAI takes no more.
_MAX_LOADED, _MAX_NAMED = 5, 20  # Of what a search finds.


def first_offer(session: Session) -> tuple[ToolSchema, ...]:
    def permitted(tools: Iterable[type[Tool]]) -> list[type[Tool]]:
        return [tool for tool in tools if may_call(session, tool.tool_name())]

    if not permitted([LoadTools]):
        return offer_after(tuple(map(schema_of, permitted((*FROM_THE_START, *ON_DEMAND)))), session)
    loader = schema_of(LoadTools)
    named = [tool for tool in permitted(ON_DEMAND) if tool is not ScreenshotUrl or sees(session)]
    loader = replace(loader, description=f"{loader.description} {', '.join(t.tool_name() for t in named)}.")
    return offer_after((*map(schema_of, permitted(FROM_THE_START)), loader), session)


def offer_after(
    offered: tuple[ToolSchema, ...], session: Session, wanted: Iterable[ToolSchema] = ()
) -> tuple[ToolSchema, ...]:
    """A tool stays, unless its server has changed it or is gone."""
    servers = session.extensions.servers
    kept = (one if not one.name.startswith(MCP) else servers and servers.as_it_is_now(one) for one in offered)
    tools = {one.name: one for one in kept if one}
    for one in (*_called_for(session), *wanted):
        if may_call(session, one.name) and not _is_denied(one.name, session):
            tools.setdefault(one.name, one)
    oldest = [name for name in tools if name.startswith(MCP)][: max(len(tools) - _MAX_OFFERED, 0)]
    return tuple(one for name, one in tools.items() if name not in oldest)


def _is_denied(name: str, session: Session) -> bool:
    rules = session.gate.rules if name.startswith(MCP) else ()
    return any(rule.action == "deny" and rule.pattern is None and rule.is_for(name) for rule in rules)


async def load(session: Session, names: Sequence[str], query: str) -> str:
    servers = session.extensions.servers
    if servers and query:
        await servers.settled()
    found = _search(session, query)
    wanted = [*[await _schema_called(name, session) for name in names], *found[:_MAX_LOADED]]
    prefix = session.journal.history.prefix
    assert prefix, "a call follows a request"
    if (tools := offer_after(prefix.tools, session, wanted)) != prefix.tools:
        session.journal.append(replace(prefix, reason="tools", tools=tools))
    if not wanted:
        return "No tool matches. Try other words."
    others = [f"\n- {one.name}: {headline(one.description, 100)}" for one in found[_MAX_LOADED:][:_MAX_NAMED]]
    more = ("\nThese match less well, and can be loaded by name:" if others else "") + "".join(others)
    return f"You can now call {', '.join(dict.fromkeys(one.name for one in wanted))}.{more}"


def _called_for(session: Session) -> Iterator[ToolSchema]:
    yield from (schema_of(tool) for tool, is_called_for in WHEN_CALLED_FOR.items() if is_called_for(session))
    guides = (
        guide for guide in session.extensions.guides.values() if guide.tools and is_active(guide, session)
    )
    names = [canonical_name(name) for guide in guides for name in guide.tools]
    yield from (schema_of(tool) for tool in ON_DEMAND if tool.tool_name() in names)
    if servers := session.extensions.servers:
        yield from servers.offered_unasked(session.window.tokens)
        names += session.role.tools or ()
        yield from (
            [one for one in servers.schemas if is_among(one.name, names)][: _MAX_OFFERED // 2]
            if names
            else ()
        )


async def _schema_called(name: str, session: Session) -> ToolSchema:
    if name.startswith(MCP):
        from ..mcp.registry import servers_of

        schema = (await servers_of(session).find(name))[1].schema
    else:
        schema = schema_of(find_tool(name))
    require_permitted(session, schema.name)
    if schema.name == ScreenshotUrl.tool_name():
        await know_vision(session)
        if not sees(session):
            raise InvalidCallError("The model in use takes text only. headless_browser gives a page's text.")
    return schema


def _search(session: Session, query: str) -> list[ToolSchema]:
    """The best first. A rare word counts for more, and so does one in the name."""
    if not (words := _words(query)):
        return []
    servers = session.extensions.servers
    schemas = [*(servers.schemas if servers else ()), *map(schema_of, ON_DEMAND)]
    texts = [
        (one, _words(one.name), _words(one.description)) for one in schemas if may_call(session, one.name)
    ]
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
