"""ACP prompts as messages. Files become `@` mentions, so permissions apply as in the terminal."""

import base64
import mimetypes
import os
import re
import tempfile
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import unquote, urlsplit

from acp import schema

from ...protocol.requests import Prompt

Block = (
    schema.TextContentBlock
    | schema.ImageContentBlock
    | schema.AudioContentBlock
    | schema.ResourceContentBlock
    | schema.EmbeddedResourceContentBlock
)


class Attachments:
    """Images and other bytes, kept as files until the session closes."""

    def __init__(self) -> None:
        self._folder: tempfile.TemporaryDirectory[str] | None = None

    def prompt_of(self, blocks: Sequence[Block]) -> Prompt:
        """Raises `ValueError` for what cannot be sent."""
        text, context = "", list[str]()
        for block in blocks:
            match block:
                case schema.TextContentBlock():
                    piece = block.text
                case schema.ImageContentBlock():
                    piece = self._saved(block.data, block.mime_type)
                case schema.ResourceContentBlock():
                    piece = _mention(path) if (path := _path_in(block.uri)) else block.uri
                case schema.EmbeddedResourceContentBlock(resource=schema.BlobResourceContents() as blob):
                    piece = self._saved(blob.blob, blob.mime_type)
                case schema.EmbeddedResourceContentBlock(resource=schema.TextResourceContents() as resource):
                    piece = f"`{_path_in(resource.uri) or resource.uri}`"
                    context.append(
                        f"The user attached this from their editor, {unquote(resource.uri)}:\n{resource.text}"
                    )
                case _:
                    raise ValueError("bosun takes text, files and pictures, and no sound.")
            text += (" " if text[-1:].strip() and piece[:1].strip() else "") + piece
        if not text.strip():
            raise ValueError("The prompt is empty.")
        return Prompt(text, "\n\n".join(context))

    def close(self) -> None:
        if self._folder:
            self._folder.cleanup()

    def _saved(self, data: str, media_type: str | None) -> str:
        self._folder = self._folder or tempfile.TemporaryDirectory(prefix="bosun-")
        suffix = mimetypes.guess_extension(media_type or "") or ""
        name = f"attached-{len(os.listdir(self._folder.name)) + 1}{suffix}"
        (path := Path(self._folder.name, name)).write_bytes(base64.b64decode(data))
        return _mention(str(path))


def _mention(path: str) -> str:
    return f"@{path}" if '"' in path else f'@"{path}"'


def _path_in(uri: str) -> str:
    """With the lines that it names, as in `file:///a.py#L3:9`."""
    parts = urlsplit(uri)
    if parts.scheme != "file":
        return ""
    lines = re.fullmatch(r"L(\d+)(?:[:-]L?(\d+))?", parts.fragment)
    return unquote(parts.path) + (f":{lines[1]}-{lines[2] or lines[1]}" if lines else "")
