"""Instruction files: AGENTS.md and CLAUDE.md. The user is asked before a repository's own are used."""

import hashlib
import os
from collections.abc import Awaitable, Callable, Collection, Sequence
from pathlib import Path

import msgspec

from ...protocol.events import Notice, Option, Question
from ...protocol.interaction import Info
from ...protocol.text import listed, one_line, printable, valid_text
from ..execution.executor import Executor
from ..frontend import Frontend
from ..git.client import find_repository
from ..permissions.gate import Gate
from ..permissions.restrictions import path_rules
from ..sandbox.rights import resolve_paths
from ..settings.files import edit_json
from ..settings.loader import Configuration
from ..settings.sources import Source
from ..settings.validation import Unused, parse_object, read_small_file
from ..workspace.paths import Workspace
from .instruction_files import MAX_FILE_BYTES, Instruction, InstructionReader

MAX_TOTAL_BYTES = 96 * 2**10

_MAX_NAMED = 12
_STORE = "instructions.json"
_IMPORTS = "imports of "  # Before a folder, as a key of the store.
_CHOICES = (Option("y", "use them"), Option("n", "not in this session"), Option("r", "read them first"))


class InstructionRegistry(msgspec.Struct):
    """What has been read so far. One for a session and all its agents."""

    text: str = ""
    of_folders: dict[Path, str] = msgspec.field(default_factory=dict)
    waiting: list[Instruction] = msgspec.field(default_factory=list)  # For work on the files that they name.
    seen: set[Path] = msgspec.field(default_factory=set)
    unused: list[Unused] = msgspec.field(default_factory=list)
    is_declined: bool = False  # The user does not want the project's.

    def take_unused(self) -> list[Unused]:
        taken, self.unused = self.unused, []
        return taken


class Instructions(msgspec.Struct, frozen=True):
    """Reads instruction files for one agent."""

    registry: InstructionRegistry
    frontend: Frontend
    executor: Executor
    gate: Gate
    notify: Callable[[str, str], Awaitable[None]]  # Runs the Notification hooks.
    scan_files: Callable[[list[str]], None]  # For secrets to redact: an imported file can be of any kind.

    async def load(self, sources: Sequence[Source]) -> None:
        """Those that the system prompt has. The most general come first."""
        self.registry.of_folders, self.registry.waiting = {}, []
        self.registry.seen, self.registry.unused = set(), []
        systems = [one for one in sources if one.source_dir.kind == "system prompt"]
        if self.executor.settings.project_system_prompt == "replace":
            systems = [one for one in systems if one.is_projects] or systems
        own = [Instruction(valid_text(str(one.path)), one.content) for one in systems]
        own += await self._read(InstructionReader.of_user, is_asked_for=False)
        await self._say("Instructions", own)
        root = self.executor.workspace.root
        projects = await self._read(lambda reader: from_the_top(root, reader))
        of_rules = await self._read(lambda reader: reader.imported_by(sources), is_asked_for=False)
        self.registry.text = rendered([*own, *of_rules, *projects])

    async def of_folder(self, folder: Path) -> str:
        """Of a subfolder, or of one that was added. Each is read once."""
        seen, workspace = self.registry.of_folders, self.executor.workspace
        if not workspace.holds(Path(os.path.realpath(folder))):
            return ""
        if folder not in seen:
            seen[folder], is_added = "", folder in workspace.added
            top = folder if is_added else _top_of(workspace.root)
            try:
                found = await self._read(
                    lambda reader: reader.of_folder(folder, top, has_settings=not is_added),
                    is_asked_for=not is_added,
                )
                if found and is_added:
                    await self.frontend.emit(
                        Notice(f"{found[0].name} is sent to the model, for that folder.")
                    )
                if found:
                    seen[folder] = f"These hold for {workspace.show(folder)}/ only.\n{rendered(found)}"
            except BaseException:
                del seen[folder]
                raise
        return seen[folder]

    async def _read(
        self, gather: Callable[[InstructionReader], list[Instruction]], *, is_asked_for: bool = True
    ) -> list[Instruction]:
        """Gives those that hold now. Those for certain files are put by."""
        found = gather(reader := self._reader())
        if found and is_asked_for and not await self._may_use(found):
            return []
        while reader.outside and await self._may_import(reader.outside):
            found = gather(reader := self._reader())
        for warning in reader.warnings:
            await self.frontend.emit(Notice(valid_text(warning)))
        self.registry.seen |= reader.seen
        self.registry.unused += [*reader.unused, *reader.outside.values()]
        self.registry.waiting += (one for one in found if one.patterns)
        self.scan_files([str(one.path) for one in found if one.path and one.path.suffix != ".md"])
        return [one for one in found if not one.patterns]

    def _reader(self) -> InstructionReader:
        reader = reader_for(self.executor.config.files, self.executor.workspace, self.gate)
        reader.seen |= self.registry.seen
        return reader

    async def _may_import(self, paths: Collection[Path]) -> bool:
        """A yes is remembered for this folder."""
        if not self.frontend.has_live_user:
            return False
        title = "This repo's instructions import files from outside it. Send those to the model too?"
        body = "\n".join(one_line(valid_text(str(path))) for path in paths)
        await self.notify("question", title)
        if (await self.frontend.ask(Question("confirm", title, _CHOICES[:2], body, "n"))).key != "y":
            return False
        files = self.executor.config.files
        with edit_json(files.home / _STORE) as stored:
            stored[_IMPORTS + str(files.folder)] = [*_allowed_imports(files), *map(str, paths)]
        return True

    async def _may_use(self, found: list[Instruction]) -> bool:
        store, folder = self.executor.config.home / _STORE, str(self.executor.config.files.folder)
        if self.registry.is_declined:
            return False
        known = parse_object(read_small_file(store), store).get(folder)
        is_new = not isinstance(known, dict)
        digests = {one.name: hashlib.sha256(one.content).hexdigest() for one in found}
        if is_new and not self.frontend.has_live_user:
            names = listed(list(digests), _MAX_NAMED)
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
        title, body = f"Instructions from this repo: {_names_of(found)}. Use them?", ""
        await self.notify("question", title)
        while (key := (await self.frontend.ask(Question("confirm", title, _CHOICES, body, "n"))).key) == "r":
            body = printable(rendered(found))
        return key == "y"

    async def _say(self, what: str, found: list[Instruction]) -> None:
        if found and self.frontend.attendance == "present":
            await self.frontend.emit(Info(f"{what}: {_names_of(found)}"))


def _names_of(found: list[Instruction]) -> str:
    return listed([one.name for one in found], _MAX_NAMED)


def reader_for(files: Configuration, workspace: Workspace, gate: Gate) -> InstructionReader:
    def is_guarded(path: Path) -> bool:
        """What is in .git, and in local settings, is the user's and did not come with the repository."""
        gate.credentials.scan()
        is_gits = ".git" in Path(os.path.relpath(path, workspace.root)).parts
        return is_gits or path.name == "settings.local.json" or gate.guard()(path)

    def is_open(path: Path) -> bool:
        return (
            workspace.holds(path)
            or any(map(path.is_relative_to, resolve_paths(files.settings.sandbox_read)))
            or any(rule.matches_path(path) for rule in path_rules(gate.rules, "allow", "read"))
            or str(path) in _allowed_imports(files)
        )

    return InstructionReader(files, workspace.show, is_guarded, is_open)


def from_the_top(folder: Path, reader: InstructionReader) -> list[Instruction]:
    top = _top_of(folder)
    folders = [one for one in (*reversed(folder.parents), folder) if one.is_relative_to(top)]
    return [instruction for one in folders for instruction in reader.of_folder(one, top)]


def _allowed_imports(files: Configuration) -> list[str]:
    store = files.home / _STORE
    paths = parse_object(read_small_file(store), store).get(_IMPORTS + str(files.folder))
    return paths if isinstance(paths, list) else []


def _top_of(folder: Path) -> Path:
    return repository.top if (repository := find_repository(folder)) else Path("/")


def rendered(instructions: list[Instruction]) -> str:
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
