"""The input history: what was typed in a folder before, for the up arrow and Ctrl+R."""

import contextlib
import json
from pathlib import Path

from ...protocol.system.atomic import lock_directory
from ..settings.files import make_private, write_private
from ..storage.folder_identity import project_name

_KEPT = 1000
_MAX_LINE_CHARS = 10_000


class InputHistory:
    """A convenience, so a fault of the disk costs only the history."""

    def __init__(self, home: Path, folder: Path) -> None:
        self._path = home / "history" / f"{project_name(folder)}.jsonl"

    def load(self) -> tuple[str, ...]:
        texts: list[object] = []
        with contextlib.suppress(OSError), lock_directory(self._path.parent):
            lines = self._path.read_bytes().splitlines(keepends=True)
            if len(lines) > 2 * _KEPT:
                write_private(self._path, b"".join(lines[-_KEPT:]))
            for line in lines[-_KEPT:]:
                with contextlib.suppress(ValueError):
                    texts.append(json.loads(line))
        return tuple(text for text in texts if isinstance(text, str))

    def add(self, text: str) -> None:
        if len(text) <= _MAX_LINE_CHARS:
            with (
                contextlib.suppress(OSError),
                lock_directory(self._path.parent),
                self._path.open("a") as file,
            ):
                make_private(self._path)  # `/mcp add` is typed with its token.
                print(json.dumps(text), file=file)
