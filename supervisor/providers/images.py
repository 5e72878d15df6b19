"""Images in a model request: placing them, replacing them, and detecting that a server rejects them."""

import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Literal

from msgspec.structs import replace

from ...protocol.conversation import Assistant, ChatMessage, Note, Text, ToolResult, User, images_in
from ...protocol.images import StoredImage
from .errors import ProviderError

_ABOUT_IMAGES = (
    r"(?i)\bimages?\b|image_url|input_image|\bvision\b|multi-?modal|mmproj|content.{0,40}must be a string"
)
_NO_VISION = r"(?i)(not|n't) support|only supported|no endpoints|not a multi|mmproj|must be a string"


def map_images(message: ChatMessage, changed: Callable[[StoredImage], StoredImage | str]) -> ChatMessage:
    """Text in an image's place says why it is not there."""

    def outcome(text: str, pictures: tuple[StoredImage, ...]) -> tuple[str, tuple[StoredImage, ...]]:
        results = list(map(changed, pictures))
        reasons = dict.fromkeys(f"[{one}]" for one in results if isinstance(one, str))
        return "\n".join([text, *reasons]), tuple(one for one in results if isinstance(one, StoredImage))

    def of_part(part: Text | Note) -> Text | Note:
        if isinstance(part, Text):
            return part
        text, pictures = outcome(part.text, part.pictures)
        return replace(part, text=text, pictures=pictures)

    if isinstance(message, Assistant) or not images_in(message):
        return message
    if isinstance(message, User):
        return replace(message, parts=tuple(map(of_part, message.parts)))
    content, pictures = outcome(message.content, message.pictures)
    return replace(message, content=content, pictures=pictures)


def with_images_after_results(messages: Sequence[ChatMessage]) -> Iterator[ChatMessage]:
    """For a wire whose results are text only. Nothing may come between the results of one reply."""
    if not any(map(images_in, messages)):
        yield from messages
        return
    has_just_shown = False
    for are_results, group in itertools.groupby(messages, lambda message: isinstance(message, ToolResult)):
        neighbours = list(group)
        if has_just_shown and isinstance(neighbours[0], User):
            yield Assistant((Text("(no reply)"),))  # Many templates refuse two user messages in a row.
        yield from neighbours
        pictures = tuple(one for message in neighbours for one in images_in(message)) if are_results else ()
        if has_just_shown := bool(pictures):
            yield User((Note("The pictures from those results, in their order:", pictures=pictures),))


def rejected_images(error: ProviderError, model: str) -> Literal["these", "all"] | None:
    """llama.cpp refuses them with status 500, and OpenRouter with 404. A model's name may say "vision"."""
    if error.detail.startswith("HTTP 413"):
        return "these"
    words = error.detail.replace(model, "")
    if not re.search(_ABOUT_IMAGES, words) or error.kind not in ("refused", "not_found", "busy"):
        return None
    return "all" if re.search(_NO_VISION, words) else "these" if error.kind == "refused" else None


def newest_images(messages: Sequence[ChatMessage]) -> list[StoredImage]:
    """Those that have come since the model last replied."""
    unseen = itertools.takewhile(lambda message: not isinstance(message, Assistant), reversed(messages))
    return [one for message in unseen for one in images_in(message)]
