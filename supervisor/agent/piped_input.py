"""Joining piped input to the task that came with it."""

import msgspec

from ...protocol.requests import Prompt
from ...protocol.text import counted, valid_text
from ..conversation.state import Conversation
from ..errors import UserError
from ..tools.mentions import mentioned_in

_SHARE_OF_WINDOW = 0.5
_MAX_EXCERPT_CHARS = 4000


async def with_piped_input(prompt: Prompt, conversation: Conversation) -> Prompt:
    piped = valid_text(prompt.piped)
    if prompt.text:  # Otherwise it is the task itself, in the user's own words.
        piped = conversation.redactor.text(piped)
    if len(piped.encode()) > _room(conversation):
        await conversation.know_window()
    if len(piped.encode()) > _room(conversation):
        piped = _saved(conversation.redactor.text(piped), conversation)
    conversation.inbox.never_attach(set(mentioned_in([piped])) - set(mentioned_in([prompt.text])))
    text = f"{prompt.text}\n\n[stdin]\n{piped}" if prompt.text else piped
    return msgspec.structs.replace(prompt, text=text, piped="")


def _room(conversation: Conversation) -> int:
    return conversation.window.estimator.bytes(conversation.window.limit * _SHARE_OF_WINDOW)


def _saved(text: str, conversation: Conversation) -> str:
    """Gives what stands in for it."""
    path = conversation.journal.new_spool_path()
    try:
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(text.encode() + b"\n")
    except OSError as error:
        raise UserError(f"Cannot save the piped input in {path}: {error.strerror}.") from None
    excerpt, lines = min(_room(conversation) // 16, _MAX_EXCERPT_CHARS), counted(text.count("\n") + 1, "line")
    return valid_text(
        f"{text[:excerpt]}\n[... Only the start and the end are shown here. All {lines} are in {path}: "
        f"use grep_files, read_file or a command on that file ...]\n{text[-excerpt:]}"
    )
