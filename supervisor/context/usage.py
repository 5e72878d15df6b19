"""What fills the context window, in tokens."""

from collections import Counter
from collections.abc import Sequence

from ...protocol.conversation import Assistant, ChatMessage, Text, ToolResult, User
from ..conversation.state import Conversation
from ..conversation.window import size_of
from ..journal.entries import Prefix
from ..tool_names.mcp import MCP
from .images import image_weight
from .request import build_request


def tokens_of(conversation: Conversation, messages: Sequence[ChatMessage] | None = None) -> int:
    """Of the request that these messages would make; by default, those of the session."""
    history = conversation.journal.history
    assert history.prefix, "the prefix is recorded before anything is measured"
    request = build_request(history.prefix, history.messages if messages is None else messages)
    return conversation.window.estimator.tokens(
        size_of(request) + image_weight(conversation, request.messages)
    )


def breakdown(conversation: Conversation, prefix: Prefix) -> dict[str, int]:
    """Tokens by kind, which add up to the estimate of the whole."""
    request = build_request(prefix, conversation.journal.history.messages)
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
    if weight := image_weight(conversation, request.messages):
        sizes["pictures"] = weight
    scale = conversation.window.estimator.tokens(size_of(request) + weight) / sizes.total()
    return {kind: round(size * scale) for kind, size in sizes.items()}
