"""A git diff as the model gets it: without credentials, and cut or split to fit the context window."""

import re

from ...protocol.events import Notice
from ...protocol.text import counted, one_line, valid_text
from ..conversation.state import Conversation
from ..errors import UserError
from ..git.changes import Changes, named, new_file_hunks
from ..git.diff_parts import split_patches
from ..permissions.gate import Gate

_MAX_PATCH_BYTES = 400_000
_MAX_NAMED = 200
MAX_REVIEWED_BYTES = 8 * 2**20
_EARLIER_PART = "Review it now. The next part comes when you end your reply."
_LAST_PART = "It is the last. Review it, then conclude on all parts together."


async def diff_excerpt(conversation: Conversation, gate: Gate, changes: Changes) -> str:
    """For a draft, which can do with the start of a long patch."""
    await conversation.know_window()
    room = min(conversation.window.estimator.bytes(conversation.window.limit / 2), _MAX_PATCH_BYTES)
    heading, patches = await _patches(conversation, gate, changes, 2 * room)
    data = conversation.redactor.text(valid_text("".join(patches)[: 2 * room])).encode()
    if len(data) <= room:
        return f"{heading}\n\n{data.decode()}"
    await conversation.frontend.emit(
        Notice("The diff is too large to send whole, so this is drafted from part of it.")
    )
    return f"{heading}\n\n{data[:room].decode(errors='ignore')}\n\n[The rest of the diff is cut.]"


async def in_parts(conversation: Conversation, gate: Gate, changes: Changes) -> list[str]:
    """For a review, which must see all of it."""
    return await split_to_fit(conversation, *await _patches(conversation, gate, changes, MAX_REVIEWED_BYTES))


async def split_to_fit(conversation: Conversation, heading: str, patches: list[str]) -> list[str]:
    if sum(map(len, patches)) > MAX_REVIEWED_BYTES:
        raise UserError(
            f"The diff is over the limit of {MAX_REVIEWED_BYTES >> 20} MiB for a review. Leave generated "
            "files out: stage the rest, and use `review --staged`."
        )
    await conversation.know_window()
    # A part must still fit whole beside the summary of those before it.
    room = min(conversation.window.estimator.bytes(conversation.window.limit / 3), _MAX_PATCH_BYTES)
    first, *rest = split_patches([conversation.redactor.text(valid_text(one)) for one in patches], room)
    parts = [f"{heading}\n\n{first}".lstrip(), *rest]
    if not rest:
        return parts
    advice = [*[_EARLIER_PART] * len(rest), _LAST_PART]
    return [
        f"[Part {index + 1} of {len(parts)} of the diff. {advice[index]}]\n{part}"
        for index, part in enumerate(parts)
    ]


async def _patches(
    conversation: Conversation, gate: Gate, changes: Changes, enough_chars: int
) -> tuple[str, list[str]]:
    """A heading, and the patch of each file that may not hold credentials."""
    gate.credentials.scan()
    folder = changes.git.folder
    await conversation.secret_scanner.scan([folder])
    conversation.secret_scanner.scan_files(str(folder / file.path) for file in changes.files)
    is_guarded = gate.guard()
    withheld = [f for f in changes.files if any(is_guarded(folder / path) for path in f.paths)]
    patch = await changes.patch(*(f":(exclude,literal){path}" for file in withheld for path in file.paths))
    patches, new_chars = re.split(r"(?m)^(?=diff --git )", patch), 0
    for one in patches:
        conversation.secret_scanner.scan_patch(valid_text(one))
    for file in sorted(changes.files, key=lambda file: file.added):
        if file.is_untracked and file not in withheld and new_chars <= enough_chars:
            hunks = new_file_hunks(folder / file.path, enough_chars)
            patches.append(f"--- /dev/null\n+++ b/{one_line(file.path)}\n{hunks}")
            new_chars += len(patches[-1])
    heading = f"{counted(len(changes.files), 'changed file')}: {named(changes.files, _MAX_NAMED)}"
    if withheld:
        heading += f"\n\nWithheld, since they may hold credentials: {named(withheld, _MAX_NAMED)}"
        await conversation.frontend.emit(
            Notice(f"Not shown to the model, as they may hold credentials: {named(withheld, 10)}.")
        )
    return heading, sorted(patches, key=len)  # So that a lock file does not crowd out the code.
