"""Instruction files: AGENTS.md and CLAUDE.md. The user is asked before a repository's own are used."""

import hashlib
import os
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from pathlib import Path

import msgspec

from ...protocol.events import Notice, Option, Question
from ...protocol.interaction import Info
from ...protocol.text import printable, valid_text
from ..execution.executor import Executor
from ..frontend import Frontend
from ..git.client import find_repository
from ..permissions.gate import Gate
from ..settings.files import edit_json
from ..settings.layers import merge
from ..settings.project import PROJECT_FOLDER
from ..settings.sources import Source
from ..settings.validation import parse_object, read_small_file

MAX_FILE_BYTES, MAX_TOTAL_BYTES = 32 * 2**10, 96 * 2**10

_STORE = "instructions.json"
_CHOICES = (Option("y", "use them"), Option("n", "not in this session"), Option("r", "read them first"))


class Instruction(msgspec.Struct, frozen=True):
    name: str
    content: bytes  # One byte over the limit shows that there is more.


class InstructionRegistry(msgspec.Struct):
    """What has been read so far. One for a session and all its agents."""

    text: str = ""
    of_folders: dict[Path, str] = msgspec.field(default_factory=dict)
    is_declined: bool = False  # The user does not want the project's.


class Instructions(msgspec.Struct, frozen=True):
    """Reads instruction files for one agent."""

    registry: InstructionRegistry
    frontend: Frontend
    executor: Executor
    gate: Gate
    notify: Callable[[str, str], Awaitable[None]]  # Runs the Notification hooks.

    async def load(self, sources: Sequence[Source]) -> None:
        """Those that the system prompt has. The most general come first."""
        self.registry.of_folders = {}
        start, systems = (
            self.executor.workspace.root,
            [one for one in sources if one.source_dir.kind == "system prompt"],
        )
        if self.executor.settings.project_system_prompt == "replace":
            systems = [one for one in systems if one.is_projects] or systems
        own = [Instruction(valid_text(str(one.path)), one.content) for one in systems]
        everywhere = (self.executor.config.home / "AGENTS.md", Path.home() / ".claude/CLAUDE.md")
        users = merge([layer for layer in self.executor.config.files.layers if layer.project is None])
        if users.instruction_files and (path := next(filter(os.path.isfile, everywhere), None)):
            own += await self._read([path], None)
        await self._say("Instructions", own)
        top = _top_of(start)
        folders = [folder for folder in (*reversed(start.parents), start) if folder.is_relative_to(top)]
        found = await self._read([path for folder in folders for path in self._files_in(folder)], top)
        self.registry.text = _rendered([*own, *(found if found and await self._may_use(found) else ())])

    async def of_folder(self, folder: Path) -> str:
        """Of a subfolder, or of one that was added. Each is read once."""
        seen = self.registry.of_folders
        if folder not in seen:
            seen[folder], is_added = "", folder in self.executor.workspace.added
            paths = self._files_in(folder, has_settings=not is_added)
            try:
                found = await self._read(paths, folder if is_added else _top_of(self.executor.workspace.root))
                if found and is_added:
                    await self.frontend.emit(
                        Notice(f"{found[0].name} is sent to the model, for that folder.")
                    )
                if found and (is_added or await self._may_use(found)):
                    seen[folder] = (
                        f"These hold for {self.executor.workspace.show(folder)}/ only.\n{_rendered(found)}"
                    )
            except BaseException:
                del seen[folder]
                raise
        return seen[folder]

    def _files_in(self, folder: Path, *, has_settings: bool = True) -> Iterator[Path]:
        names = self.executor.settings.instruction_files
        is_claudes_too = "CLAUDE.md" in names and folder != Path.home()
        choices = (*names, *([".claude/CLAUDE.md"] if is_claudes_too else []))
        yield from [path for name in choices if os.path.isfile(path := folder / name)][:1]
        if is_claudes_too and os.path.isfile(local := folder / "CLAUDE.local.md"):
            yield local
        own = folder / PROJECT_FOLDER / "AGENTS.md"
        if names and has_settings and own.parent != self.executor.config.home and os.path.isfile(own):
            yield own

    async def _read(self, paths: Iterable[Path], within: Path | None) -> list[Instruction]:
        """A link, or a name in a project's settings, must not bring a secret into the prompt."""
        found: list[Instruction] = []
        for path in paths:
            name, real = self.executor.workspace.show(path), Path(os.path.realpath(path))
            self.gate.credentials.scan()
            holder = path.parent if within == Path("/") else within
            if holder and (not real.is_relative_to(holder.resolve()) or self.gate.guard()(real)):
                await self.frontend.emit(
                    Notice(f"Skipped {name}, which leads out of the project or to a guarded file.")
                )
                continue
            try:
                with path.open("rb") as file:
                    content = file.read(MAX_FILE_BYTES + 1)
            except OSError as error:
                await self.frontend.emit(Notice(f"Skipped {name}: {error.strerror}."))
                continue
            if b"\0" in content:
                await self.frontend.emit(
                    Notice(f"Skipped {name}, which is not UTF-8. Save it again as that.")
                )
            elif content.strip():
                found.append(Instruction(name, content))
        return found

    async def _may_use(self, found: list[Instruction]) -> bool:
        store, folder = self.executor.config.home / _STORE, str(self.executor.config.files.folder)
        if self.registry.is_declined:
            return False
        known = parse_object(read_small_file(store), store).get(folder)
        is_new = not isinstance(known, dict)
        digests = {one.name: hashlib.sha256(one.content).hexdigest() for one in found}
        if is_new and not self.frontend.has_live_user:
            names = ", ".join(digests)
            await self.frontend.emit(
                Notice(f"Instructions from this repo: {names} (not reviewed; a session here asks).")
            )
            return True
        if is_new and not await self._is_approved(found):
            self.registry.is_declined = True
            return False
        known = known if isinstance(known, dict) else {}
        if changed := [name for name, digest in digests.items() if known.get(name, digest) != digest]:
            await self.frontend.emit(
                Notice(f"Instructions have changed since you last used them: {', '.join(changed)}.")
            )
        else:
            await self._say("Instructions from this repo", found)
        if self.frontend.has_live_user and known | digests != known:
            with edit_json(store) as stored:
                stored[folder] = known | digests
        return True

    async def _is_approved(self, found: list[Instruction]) -> bool:
        title, body = f"Instructions from this repo: {', '.join(one.name for one in found)}. Use them?", ""
        await self.notify("question", title)
        while (key := (await self.frontend.ask(Question("confirm", title, _CHOICES, body, "n"))).key) == "r":
            body = printable(_rendered(found))
        return key == "y"

    async def _say(self, what: str, found: list[Instruction]) -> None:
        if found and self.frontend.attendance == "present":
            await self.frontend.emit(Info(f"{what}: {', '.join(one.name for one in found)}"))


def _top_of(folder: Path) -> Path:
    return repository.top if (repository := find_repository(folder)) else Path("/")


def _rendered(instructions: list[Instruction]) -> str:
    """Where room is short, the most specific get it."""
    room, sections = MAX_TOTAL_BYTES, list[str]()
    for one in reversed(instructions):
        kept = one.content[: min(room, MAX_FILE_BYTES)]
        room -= len(kept)
        text = kept.decode("utf-8-sig", "replace").replace("\r\n", "\n").strip()
        cut = f"\n[Cut after {len(kept):,} bytes. The rest is in the file.]" if kept != one.content else ""
        sections.insert(0, f"<instructions from={one.name!r}>\n{text}{cut}\n</instructions>")
    heading = "Follow these instructions. Where they differ, the later one holds."
    return "\n".join([heading, *sections]) if sections else ""
