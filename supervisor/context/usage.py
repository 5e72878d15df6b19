"""What fills the window."""

from collections import Counter
from collections.abc import Sequence

from ...protocol.conversation import Assistant, Text, ToolResult, User, Utterance
from ..agent.request import build_request
from ..session import Session
from ..sessions.entries import Prefix
from ..tools.mcp_names import MCP
from .gauge import size_of
from .seeing import weight_of


def tokens_of(session: Session, messages: Sequence[Utterance] | None = None) -> int:
    """Of the request that these messages would make; by default, those of the session."""
    history = session.journal.history
    assert history.prefix, "the prefix is recorded before anything is measured"
    request = build_request(history.prefix, history.messages if messages is None else messages)
    return session.window.gauge.tokens(size_of(request) + weight_of(session, request.messages))


def breakdown(session: Session, prefix: Prefix) -> dict[str, int]:
    """Tokens by kind, which add up to the estimate of the whole."""
    request = build_request(prefix, session.journal.history.messages)
    sizes = Counter({"system prompt": size_of(request.system), "tools": size_of(request.tools)})
    if of_servers := [tool for tool in request.tools if tool.name.startswith(MCP)]:
        sizes["MCP tools"] = size_of(of_servers)
        sizes["tools"] -= sizes["MCP tools"]
    for message in request.messages:
        match message:
            case User(parts=parts):
                for part in parts:
                    sizes["your messages" if isinstance(part, Text) else "notes and summaries"] += size_of(
                        part
                    )
            case Assistant():
                sizes["replies and calls"] += size_of(message)
            case ToolResult():
                sizes["tool output"] += size_of(message)
    if weight := weight_of(session, request.messages):
        sizes["pictures"] = weight
    scale = session.window.gauge.tokens(size_of(request) + weight) / sizes.total()
    return {kind: round(size * scale) for kind, size in sizes.items()}
