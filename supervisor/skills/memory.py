"""Memory: notes that every session in a project starts with. They are kept in bosun's home."""

from collections.abc import Callable
from pathlib import Path

from ...protocol.system.atomic import lock_directory, replace_file
from ...protocol.text import valid_text
from ..errors import UsageError
from ..storage.folder_identity import project_name

MAX_BYTES = 8192


class Memory:
    def __init__(self, home: Path, workspace: Path) -> None:
        self.path = home / "memory" / f"{project_name(workspace)}.md"

    def notes(self, max_bytes: int = 2 * MAX_BYTES) -> list[str]:
        try:
            with self.path.open("rb") as file:
                text = file.read(max_bytes).decode("utf-8-sig", "replace")
        except FileNotFoundError:
            return []
        return [line.strip().removeprefix("- ") for line in text.splitlines() if line.strip()]

    def change(self, changed: Callable[[list[str]], list[str]]) -> None:
        with lock_directory(self.path.parent):
            earlier = self.notes(-1)  # All of them, in a file that has been edited past the limit.
            notes = dict.fromkeys(" ".join(valid_text(note).split()) for note in changed(list(earlier)))
            content = "".join(f"- {note}\n" for note in notes if note).encode()
            if len(content) > MAX_BYTES and len(notes) >= len(earlier):
                raise UsageError(
                    f"The memory holds {MAX_BYTES:,} bytes, and this does not fit. Shorten the note, "
                    f"or make room in {self.path}."
                )
            replace_file(self.path, content, new_mode=0o600)
