"""The tools that read, list, move and remove files."""

import os
from typing import Annotated

import msgspec
from msgspec import Meta

from ....protocol.images import SUFFIXES, EncodedImage
from ....protocol.jobs import Change, Content, MakeFolder, Move, ReadPath, Remove
from ....protocol.text import valid_text
from ...errors import ToolError, breakdown_in
from ...permissions.types import Effects
from ...workspace.paths import Paths
from ..base import Result, Tool, ToolContext
from ..seen import ATTACHED, after_read
from .edit import ChangingTool


class MovePath(ChangingTool, frozen=True):
    """Move or rename a file or folder. Never overwrites."""

    source: str = msgspec.field(name="from")
    to: str

    def subject(self) -> str:
        return f"{self.source} → {self.to}"

    def changes(self, paths: Paths) -> list[Change]:
        return [Move(os.fsencode(paths.entry(self.source)), os.fsencode(paths.entry(self.to)))]


class RemovePath(ChangingTool, frozen=True):
    """Delete a file, a link, or a folder with all that is in it."""

    path: str

    def changes(self, paths: Paths) -> list[Change]:
        return [Remove(os.fsencode(paths.entry(self.path)))]


class CreateDir(ChangingTool, frozen=True):
    """Create a folder, with its parents."""

    path: str

    def changes(self, paths: Paths) -> list[Change]:
        return [MakeFolder(os.fsencode(paths.target(self.path)))]


LineNumber = Annotated[int, Meta(ge=0, le=2**40)]

_MAX_IMAGES = 8


class ReadFile(Tool, frozen=True):
    """Read a text file, notebook or PDF as numbered lines, see a picture, or list a folder. A long file
    comes in parts. encoding is for text that is not UTF-8."""

    path: str
    start_line: LineNumber | None = None
    end_line: LineNumber | None = None
    encoding: str | None = None

    def subject(self) -> str:
        is_part = self.start_line or self.end_line
        return f"{self.path}:{self.start_line or 1}-{self.end_line or ''}" if is_part else self.path

    def effects(self, paths: Paths) -> Effects:
        """Images take turns: decoding a large one takes hundreds of megabytes."""
        is_picture = self.path.lower().endswith(SUFFIXES)
        return Effects(reads=(paths.source(self.path),), changes_session=is_picture)

    async def run(self, call: ToolContext) -> Result:
        return await _read(call, self.path, call.max_bytes, self.start_line, self.end_line, self.encoding)


class ListDir(Tool, frozen=True):
    """List a folder."""

    path: str = "."

    def effects(self, paths: Paths) -> Effects:
        return Effects(reads=(paths.source(self.path),))

    async def run(self, call: ToolContext) -> Result:
        return await _read(call, self.path, call.max_bytes)


class ReadManyFiles(Tool, frozen=True):
    """Read several files at once. They share the room of one result."""

    paths: Annotated[list[str], Meta(min_length=1, max_length=30)]

    def effects(self, paths: Paths) -> Effects:
        return Effects(reads=tuple(map(paths.source, self.paths)))

    async def run(self, call: ToolContext) -> Result:
        sections: list[str] = []
        images: tuple[EncodedImage, ...] = ()
        failures, room, breakdown = 0, call.max_bytes, ""
        for position, path in enumerate(self.paths):
            heading = f"==> {path} <==\n"
            share = room // (len(self.paths) - position) - len(heading.encode()) - 2
            try:
                part = await _read(call, path, max(share, 300), images_so_far=len(images))
                sections.append(heading + part.text)
                images += part.images
            except ToolError as error:
                sections.append(heading + str(error))
                failures, breakdown = failures + 1, breakdown or breakdown_in(error)
            room -= len(sections[-1].encode()) + 2
        return Result("\n\n".join(sections), failures == len(self.paths), breakdown, images=images)


async def _read(
    call: ToolContext,
    name: str,
    max_bytes: int,
    start: int | None = None,
    end: int | None = None,
    encoding: str | None = None,
    images_so_far: int = 0,
) -> Result:
    path = call.paths.source(name)
    job = ReadPath(
        os.fsencode(path), max_bytes, start or 1, end or None, encoding or None, workspace=call.workspace_root
    )
    if (buffers := call.frontend.buffers) and not encoding:
        from ..buffers import text_to_show

        job = msgspec.structs.replace(job, buffer=await text_to_show(path, buffers, call))
    content = await call.ask_file_worker(job, Content)
    if content.digest:
        journal, key = call.journal, valid_text(str(path))
        source = ATTACHED if call.is_internal else call.id
        journal.append(after_read(journal.history.seen.get(key), key, content, source))
    if images_so_far + len(content.pictures) > _MAX_IMAGES:
        return Result(f"{content.text}\n[Not shown: one call can show {_MAX_IMAGES} pictures.]")
    return Result(content.text, images=content.pictures)
