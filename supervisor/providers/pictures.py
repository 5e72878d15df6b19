"""Pictures in a request."""

import itertools
import re
from collections.abc import Callable, Iterator, Sequence

from msgspec.structs import replace

from ...protocol.conversation import Assistant, Note, Text, ToolResult, User, Utterance, pictures_in
from ...protocol.pictures import Picture
from .failures import ProviderError

_ABOUT_PICTURES = r"image|vision|multi-?modal|mmproj|content.{0,40}must be a string"


def with_each_picture(message: Utterance, changed: Callable[[Picture], Picture | str]) -> Utterance:
    """Text in a picture's place says why it is not there."""

    def outcome(text: str, pictures: tuple[Picture, ...]) -> tuple[str, tuple[Picture, ...]]:
        results = list(map(changed, pictures))
        reasons = dict.fromkeys(f"[{one}]" for one in results if isinstance(one, str))
        return "\n".join([text, *reasons]), tuple(one for one in results if isinstance(one, Picture))

    def of_part(part: Text | Note) -> Text | Note:
        if isinstance(part, Text):
            return part
        text, pictures = outcome(part.text, part.pictures)
        return replace(part, text=text, pictures=pictures)

    if isinstance(message, Assistant) or not pictures_in(message):
        return message
    if isinstance(message, User):
        return replace(message, parts=tuple(map(of_part, message.parts)))
    content, pictures = outcome(message.content, message.pictures)
    return replace(message, content=content, pictures=pictures)


def with_pictures_after_results(messages: Sequence[Utterance]) -> Iterator[Utterance]:
    """For a wire whose results are text only. Nothing may come between the results of one reply."""
    has_just_shown = False
    for are_results, group in itertools.groupby(messages, lambda message: isinstance(message, ToolResult)):
        neighbours = list(group)
        if has_just_shown and isinstance(neighbours[0], User):
            yield Assistant((Text("(no reply)"),))  # Many templates refuse two user messages in a row.
        yield from neighbours
        pictures = tuple(one for message in neighbours for one in pictures_in(message)) if are_results else ()
        if has_just_shown := bool(pictures):
            yield User((Note("The pictures from those results, in their order:", pictures=pictures),))


def refuses_pictures(error: ProviderError) -> bool:
    """llama.cpp says so with status 500, and OpenRouter with 404."""
    return error.kind != "overflow" and bool(re.search(_ABOUT_PICTURES, error.detail, re.IGNORECASE))
