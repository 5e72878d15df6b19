"""Which images the model is sent, and the room that they take."""

from collections.abc import Sequence

from msgspec.structs import replace

from ...protocol.conversation import ChatMessage, images_in
from ...protocol.events import Notice
from ...protocol.images import StoredImage
from ..conversation.state import Conversation
from ..journal.entries import OutputsCut
from ..journal.images import load_image
from ..providers.base import ModelRequest
from ..providers.images import map_images, newest_images
from ..remedies import SWITCH_MODEL

BLIND = "You are not shown the picture: the model in use takes text only."

# Well within what any provider takes in one request.
_MAX_COUNT, _MAX_BYTES = 60, 18 * 2**20
_PIXELS_PER_TOKEN, _MAX_TOKENS, _BYTES_PER_TOKEN = 750, 2500, 3


def sees_images(conversation: Conversation) -> bool:
    """A model of which nothing is known is tried."""
    vision = conversation.settings.vision
    is_blind = conversation.window.takes_images is False or conversation.model.takes_no_images
    return not is_blind if vision is None else vision


async def know_vision(conversation: Conversation) -> None:
    window = conversation.window
    if conversation.settings.vision is None and not window.has_asked_about_images:
        from ..providers.lookup import describe_model

        window.set_vision((await describe_model(conversation.model)).takes_images)


def image_weight(conversation: Conversation, messages: Sequence[ChatMessage]) -> int:
    """As much as text of so many bytes."""
    pictures = _all_in(messages) if sees_images(conversation) else []
    tokens = (min(one.width * one.height // _PIXELS_PER_TOKEN, _MAX_TOKENS) for one in pictures)
    return sum(tokens) * _BYTES_PER_TOKEN


async def drop_old_images(conversation: Conversation) -> None:
    """Down to half the limits, so that the next ones do not each cost the cache again."""
    messages = conversation.journal.history.messages
    if not (pictures := _all_in(messages)):
        return
    await know_vision(conversation)
    if sees_images(conversation) and _share(pictures) > 1:
        shares = {count: _share(pictures[-count:]) for count in range(1, len(pictures))}
        unseen = len(newest_images(messages))
        spared = max(count for count, share in shares.items() if share <= (1 if count <= unseen else 0.5))
        conversation.journal.append(OutputsCut(kept=0, max_chars=2**31, pictures=spared))


async def warn_if_text_only(conversation: Conversation, name: str) -> None:
    await know_vision(conversation)
    if not sees_images(conversation):
        model, advice = conversation.model.endpoint.model, conversation.frontend.audience.advise(SWITCH_MODEL)
        await conversation.frontend.emit(
            Notice(f"{model} is not multimodal, so it cannot see {name}. {advice}")
        )


def with_images(conversation: Conversation, request: ModelRequest) -> ModelRequest:
    def shown(picture: StoredImage) -> StoredImage | str:
        return load_image(conversation.journal.folder, picture) if sees_images(conversation) else BLIND

    if not any(map(images_in, request.messages)):
        return request
    return replace(request, messages=[map_images(message, shown) for message in request.messages])


def _all_in(messages: Sequence[ChatMessage]) -> list[StoredImage]:
    return [one for message in messages for one in images_in(message)]


def _share(pictures: Sequence[StoredImage]) -> float:
    return max(len(pictures) / _MAX_COUNT, sum(one.size for one in pictures) / _MAX_BYTES)
