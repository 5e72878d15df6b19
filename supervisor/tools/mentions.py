"""`@` mentions: attaching a file, a folder's listing, or with `@kb:` a definition."""

import contextlib
import os
import re
from collections.abc import Sequence

from ...protocol.conversation import Note
from ...protocol.events import Notice
from ...protocol.images import SUFFIXES, VIDEO_SUFFIXES, EncodedImage
from ...protocol.jobs import Content, ReadSymbol
from ..context.images import warn_if_text_only
from ..errors import InvalidCallError, ToolError
from ..journal.images import save_image
from ..permissions.types import Level
from ..workspace.paths import Paths
from .authorize import authorize_tool
from .base import Result, ToolContext
from .builtin.files import ReadFile
from .builtin.search import GrepFiles

SYMBOL_PREFIX = "kb:"

_MENTION = re.compile(r'(?<![^\s(])@(?:"([^"\n]{1,1024})"|(\S{1,1024}))')
_LINES = re.compile(r"(.+?)(?::(\d{1,9})(?:-(\d{1,9}))?)?")
_DROPPED = r"\s*(?:'(/[^'\n]{1,1024})'|(/(?:\\.|\S){1,1024}))"
_MAX_MENTIONS = 200
_MAX_PREVIEWS = 3
_MAX_ATTACHED = 10


async def attachments(context: ToolContext, prompts: Sequence[str], shown: list[EncodedImage]) -> list[Note]:
    """A word that names nothing, such as a decorator, is only text. `shown` collects an image of each."""
    notes: list[Note] = []
    inbox = context.conversation.main.inbox
    names = [name for name in mentioned_in(prompts) if name not in inbox.unattached]
    # A subagent's prompt is the model's.
    users = set[str]() if context.permissions.parent else set(names) - inbox.not_the_users
    context.conversation.inbox.not_the_users.difference_update(names)
    for name in names[:_MAX_MENTIONS]:
        call = context.for_call()
        tool = _reader(name, call.paths) or _symbol_reader(name)
        if not tool:
            if name.lower().endswith(SUFFIXES + VIDEO_SUFFIXES):
                await context.frontend.emit(Notice(f"{name} was not attached: there is no such file."))
            continue
        try:
            if len(notes) == _MAX_ATTACHED:
                raise ToolError(f"A message can have {_MAX_ATTACHED} attachments.")
            from .pipeline import read_attachment

            await (scanner := call.conversation.secret_scanner).scan(call.workspace.folders)
            result = await read_attachment(tool, call, is_users=name in users)
            scanner.scan_named(call.workspace.root, tool.subject(), result.text)
            pictures = tuple(save_image(context.journal.folder, one) for one in result.images)
            notes.append(Note(f"The user attached @{name}:\n{result.text}", pictures=pictures))
            if pictures:
                await warn_if_text_only(context.conversation, name)
            shown += result.images[:1]
        except ToolError as error:
            await context.frontend.emit(Notice(f"@{name} was not attached. {error}"))
    return notes


async def previews(context: ToolContext, mentions: str) -> tuple[EncodedImage, ...]:
    """What is wrong with one is said when the message is sent."""
    pictures: list[EncodedImage] = []
    for name in mentioned_in([mentions])[:_MAX_PREVIEWS]:
        call = context.for_call()
        with contextlib.suppress(ToolError, OSError):
            if (tool := _reader(name, call.paths)) and tool.path.lower().endswith(SUFFIXES + VIDEO_SUFFIXES):
                pictures += (await _preview(call, tool))[:1]
    return tuple(pictures)


def mentioned_in(prompts: Sequence[str]) -> list[str]:
    """A message that starts with an image's whole path was dropped on a terminal that does not paste."""
    dropped = (
        re.sub(r"\\(.)", r"\1", found[1] or found[2])
        for text in prompts
        if (found := re.match(_DROPPED, text))
    )
    names = [name for name in dropped if name.lower().endswith(SUFFIXES)]
    names += [quoted or bare for text in prompts for quoted, bare in _MENTION.findall(text)]
    return list(dict.fromkeys(names))


def _reader(name: str, paths: Paths) -> ReadFile | None:
    for form in (name, name.rstrip(".,;:!?)'")):
        if match := _LINES.fullmatch(form):
            try:
                if os.path.exists(paths.as_written(match[1])):
                    start, end = (int(number) if number else None for number in match.group(2, 3))
                    return ReadFile(match[1], start, end)
            except InvalidCallError:
                return None
    return None


def _symbol_reader(name: str) -> "_FindDefinition | None":
    is_symbol = name.startswith(SYMBOL_PREFIX)
    return _FindDefinition(re.split(r"\W", name.removeprefix(SYMBOL_PREFIX))[0]) if is_symbol else None


async def _preview(call: ToolContext, tool: ReadFile) -> tuple[EncodedImage, ...]:
    """Only the user sees it, so no hook runs while they type."""
    authorization = await authorize_tool(tool, call)
    if any(one.level != Level.ALLOW and not one.opens for one in authorization.verdict.findings):
        return ()
    return (await tool.run(call.with_profile(await authorization.profile(call.executor)))).images


class _FindDefinition(GrepFiles, frozen=True):
    """To rules and hooks, it is a search for the name."""

    def own_name(self) -> str:
        return GrepFiles.tool_name()

    async def run(self, call: ToolContext) -> Result:
        folders = call.workspace.folders
        withheld = call.permissions.gate.withheld_from(self.own_name(), folders)
        job = ReadSymbol(
            tuple(map(os.fsencode, folders)),
            self.pattern,
            call.max_bytes,
            withheld,
            workspace=call.workspace_root,
        )
        return Result((await call.ask_file_worker(job, Content)).text)
