"""Requests to an MCP server, and its answers as text and images."""

import base64
import contextlib
import io
import json
from collections.abc import Awaitable, Callable, Iterable
from typing import Any

import mcp
from mcp import types
from mcp.shared.dispatcher import ProgressFnT
from pydantic import ValidationError

from ...protocol.images import EncodedImage
from ...protocol.mcp import AskServer, Offered, ServerAnswered, ServerPrompt, ServerTool
from ...protocol.text import headline, valid_text
from ..runtime import JobError

_MAX_PAGES, _MAX_IMAGES = 200, 6
_MAX_PROGRESS_CHARS = 4000
ENDS_THE_CONNECTION = (mcp.ConnectionClosedError, mcp.SessionNotFoundError)


async def list_capabilities(client: mcp.Client) -> Offered:
    able = client.server_capabilities
    tools: list[types.Tool] = await _all_pages(client.list_tools, "tools") if able.tools else []
    prompts: list[types.Prompt] = await _optional(client.list_prompts, "prompts") if able.prompts else []
    return Offered(
        tuple(
            ServerTool(
                one.name,
                one.description or one.title or "",
                json.dumps(one.input_schema),
                bool(one.annotations and one.annotations.read_only_hint),
            )
            for one in tools
        ),
        tuple(
            ServerPrompt(
                one.name, one.description or "", {its.name: bool(its.required) for its in one.arguments or ()}
            )
            for one in prompts
        ),
        able.resources is not None,
        client.instructions or "",
    )


async def answer(job: AskServer, client: mcp.Client, on_progress: ProgressFnT) -> ServerAnswered:
    try:
        blocks, is_error = await _ask(job, client, on_progress)
    except ENDS_THE_CONNECTION:
        raise
    except mcp.MCPError as error:
        return ServerAnswered(job.id, valid_text(_refusal(error)), is_error=True)
    except (ValidationError, RuntimeError) as error:
        return ServerAnswered(
            job.id, f"The server's answer cannot be read: {headline(str(error), 500)}", True
        )
    images: list[EncodedImage] = []
    text = "\n".join(_text_of(block, images) for block in blocks)
    return ServerAnswered(job.id, valid_text(text), is_error, tuple(images))


def progress_text(done: float, total: float | None, message: str | None) -> str:
    share = f"{done / total:.0%}" if total else f"{done:g}"
    return valid_text(f"{share} {message or ''}"[:_MAX_PROGRESS_CHARS].strip())


def _refusal(error: mcp.MCPError) -> str:
    words = f"The server refused: {error.message}"
    if error.code == types.URL_ELICITATION_REQUIRED:
        return f"{words}\nA person must open this first: {json.dumps(error.data, ensure_ascii=False)}"
    return words


async def _ask(job: AskServer, client: mcp.Client, on_progress: ProgressFnT) -> tuple[Iterable[object], bool]:
    match job.method:
        case "call":
            result = await client.call_tool(
                job.name, json.loads(job.arguments), progress_callback=on_progress
            )
            return [*result.content, *_structured(result)], result.is_error
        case "prompt":
            prompt = await client.get_prompt(job.name, json.loads(job.arguments))
            return [message.content for message in prompt.messages], False
        case "read":
            return (await client.read_resource(job.name)).contents, False
        case "list":
            fixed = await _all_pages(client.list_resources, "resources")
            return [*fixed, *await _optional(client.list_resource_templates, "resource_templates")], False


def _structured(result: types.CallToolResult) -> list[str]:
    """Most servers repeat it as text, which the model need not read twice."""
    if (value := result.structured_content) is None:
        return []
    values = list(value.values()) if isinstance(value, dict) and len(value) == 1 else []
    for text in (block.text for block in result.content if isinstance(block, types.TextContent)):
        with contextlib.suppress(ValueError, RecursionError):
            if text in values or json.loads(text) in (value, *values):
                return []
    return [json.dumps(value, ensure_ascii=False)]


def _text_of(block: object, images: list[EncodedImage]) -> str:
    match block:
        case str():
            return block
        case types.TextContent(text=text) | types.TextResourceContents(text=text):
            return text
        case types.EmbeddedResource(resource=resource):
            return f"[{resource.uri}]\n{_text_of(resource, images)}"
        case types.ImageContent(data=data):
            return _image(data, images)
        case types.BlobResourceContents(blob=data, mime_type=kind):
            is_image = (kind or "").startswith("image/")
            return _image(data, images) if is_image else _decoded(data, kind)
        case types.Resource(uri=uri) | types.ResourceTemplate(uri_template=uri):
            return f"{uri} ({block.name}) {headline(block.description or '', 200)}".rstrip()
        case _:
            return f"[{getattr(block, 'type', 'Something')} that cannot be shown]"


def _decoded(data: str, kind: str | None) -> str:
    with contextlib.suppress(ValueError):
        if "\0" not in (text := base64.b64decode(data).decode()):
            return text
    return f"[{len(data) * 3 // 4:,} bytes of {kind or 'binary data'}, which cannot be shown]"


def _image(data: str, images: list[EncodedImage]) -> str:
    from ..media.images import read_image

    if len(images) == _MAX_IMAGES:
        return "[A further picture is not shown]"
    try:
        description, image = read_image(io.BytesIO(base64.b64decode(data)), "from the server")
    except (JobError, ValueError):
        return "[A picture that cannot be read]"
    images.append(image)
    return f"[{description}]"


async def _all_pages(fetch: Callable[..., Awaitable[Any]], field: str) -> list[Any]:
    """Of two with one name, the first counts: some servers ignore the cursor, and send a page again."""
    items, cursors = dict[str, Any](), list[str | None]([None])
    while len(cursors) <= _MAX_PAGES:
        page = await fetch(cursor=cursors[-1])
        for item in getattr(page, field):
            items.setdefault(str(getattr(item, "uri", "") or getattr(item, "uri_template", item.name)), item)
        if not page.next_cursor or page.next_cursor in cursors:
            break
        cursors.append(page.next_cursor)
    return list(items.values())


async def _optional(fetch: Callable[..., Awaitable[Any]], field: str) -> list[Any]:
    """Some servers claim a list that they do not have."""
    try:
        return await _all_pages(fetch, field)
    except ENDS_THE_CONNECTION:
        raise
    except (mcp.MCPError, ValidationError):
        return []
