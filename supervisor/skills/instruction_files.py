"""Finding and reading instruction files, with what they import. It asks nobody."""

import codecs
import contextlib
import os
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import msgspec

from ..errors import UserError, describe
from ..settings.layers import claude_folder
from ..settings.loader import MANAGED_FOLDER, Configuration
from ..settings.other_agents import OPENCODE_CONFIGS, codex_folder, opencode_folder
from ..settings.project import PROJECT_FOLDER
from ..settings.sources import Source
from ..settings.validation import Unused, read_small_file

MAX_FILE_BYTES = 32 * 2**10

_MAX_HOPS, _MAX_IMPORTS = 5, 100
_CODE = r"(?ms)^[ \t]*(`{3,}|~{3,}).*?(?:^[ \t]*\1|\Z)|`[^`\n]*`|<!--.*?(?:-->|\Z)"
_IMPORT = r"(?<![^\s(*])@((?:\\ |[^\s\0]){1,1024})"
_RULE_FILES = (".cursorrules", ".cursor/rules", ".github/copilot-instructions.md", ".github/instructions")
_GUARDED = "It may hold credentials, or a rule guards it."
_MISSING = "There is no such file."
_TOO_MANY = f"Imports end after {_MAX_HOPS} hops, or {_MAX_IMPORTS} files."


class Instruction(msgspec.Struct, frozen=True):
    name: str
    content: bytes  # One byte over the limit shows that there is more.
    path: Path | None = None
    patterns: tuple[str, ...] = ()  # With these, it waits until the agent works on a file that matches.
    top: Path = Path("/")  # Where those start from.

    @property
    def lines(self) -> tuple[bytes, ...]:
        """The same for two copies, however each was saved."""
        return tuple(self.content.removeprefix(codecs.BOM_UTF8).strip().splitlines())


class InstructionReader:
    """For one pass over the files. Each is read once, however many names lead to it."""

    def __init__(
        self,
        configuration: Configuration,
        show: Callable[[Path], str],
        is_guarded: Callable[[Path], bool],
        is_open: Callable[[Path], bool],
    ) -> None:
        """`is_open` tells whether the user has let the model read a path outside the project."""
        self._configuration, self._show = configuration, show
        self._is_guarded, self._is_open = is_guarded, is_open
        self.seen: set[Path] = set()
        self.warnings: list[str] = []
        self.unused: list[Unused] = []
        self.outside: dict[Path, Unused] = {}  # Imports that the user could allow.
        self._imports = 0

    def of_user(self) -> list[Instruction]:
        files = self._configuration
        if not (users := files.users_settings).instruction_files:
            return []
        others = [codex_folder(), opencode_folder()] if users.other_agents_files else []
        choices = [
            files.home / "AGENTS.md",
            claude_folder() / "CLAUDE.md",
            *(one / "AGENTS.md" for one in others),
        ]
        found = self._read(filter(os.path.isfile, [MANAGED_FOLDER / "CLAUDE.md"]), None)
        found += self._first_of(choices, None)
        return found + (self._of_other_agents(others[1], OPENCODE_CONFIGS, None) if others else [])

    def of_folder(self, folder: Path, top: Path, *, has_settings: bool = True) -> list[Instruction]:
        """`top` is the repository's, or the root if there is none."""
        # A repository of dotfiles does not make the whole home a part of each project in it.
        settings, within = self._configuration.settings, folder if Path.home().is_relative_to(top) else top
        if not (names := settings.instruction_files):
            return []
        is_claudes_too = "CLAUDE.md" in names and folder != Path.home()
        has_others = settings.other_agents_files and "AGENTS.md" in names
        choices = (*["AGENTS.override.md"] * has_others, *names, *[".claude/CLAUDE.md"] * is_claudes_too)
        found = self._first_of([folder / name for name in choices], within)
        more = [folder / "CLAUDE.local.md"] * is_claudes_too
        if has_settings and folder / PROJECT_FOLDER != self._configuration.home:
            more.append(folder / PROJECT_FOLDER / "AGENTS.md")
        found += self._read(filter(os.path.isfile, more), within)
        if not has_others:
            return found
        said = {one.lines for one in found}  # Many projects keep a copy for each agent.
        others = self._of_other_agents(folder, (*_RULE_FILES, *OPENCODE_CONFIGS), within)
        listed = {str(one.path) for one in others}  # opencode.json may name one that was passed over.
        self.unused = [one for one in self.unused if one.key or one.path not in listed]
        return [*(one for one in others if one.lines not in said), *found]

    def imported_by(self, sources: Iterable[Source]) -> list[Instruction]:
        """What Claude Code's rules import. It waits for the same paths as its rule."""
        found: list[Instruction] = []
        for one in sources:
            if one.source_dir.kind != "rule" or not one.source_dir.is_claudes or b"@" not in one.content:
                continue
            from ..settings.frontmatter import FrontmatterError, names_in, split

            with contextlib.suppress(FrontmatterError):  # It is reported where the rule is loaded.
                patterns = tuple(names_in(split(one.content)[0], "paths") or ())
                top = one.project or self._configuration.project.folder
                imported = self._read(self._imports_of(one.path, one.content, one.project, 0), one.project, 1)
                found += (msgspec.structs.replace(file, patterns=patterns, top=top) for file in imported)
        return found

    def _read(self, paths: Iterable[Path], within: Path | None, hops: int = 0) -> list[Instruction]:
        """Each file, then what it imports. `within` is None for the user's own."""
        found: list[Instruction] = []
        for path in paths:
            if (content := self._content_of(path, within, is_checked=hops > 0)) and content.strip():
                found.append(Instruction(self._show(path), content, path))
                found += self._read(self._imports_of(path, content, within, hops), within, hops + 1)
        return found

    def _content_of(self, path: Path, within: Path | None, *, is_checked: bool = False) -> bytes | None:
        """A link, or a name in a project's settings, must not bring a secret into the prompt."""
        name, real = self._show(path), Path(os.path.realpath(path))
        if real in self.seen:
            return None
        self.seen.add(real)
        if (
            within
            and not is_checked
            and (not real.is_relative_to(within.resolve()) or self._is_guarded(real))
        ):
            self.warnings.append(f"Skipped {name}, which leads out of the project or to a guarded file.")
            return None
        try:
            with path.open("rb") as file:
                content = file.read(MAX_FILE_BYTES + 1)
        except OSError as error:
            self.warnings.append(f"Skipped {name}: {error.strerror}.")
            return None
        if b"\0" in content:
            self.warnings.append(f"Skipped {name}, which is not UTF-8. Save it again as that.")
            return None
        return content

    def _allows(self, path: Path, within: Path | None, importer: Path, key: str) -> bool:
        """Whether that file may bring in this one. If not, the user is told why."""
        real = Path(os.path.realpath(path))
        is_own_note = not within and real.suffix == ".md" and real.is_relative_to(self._configuration.home)
        if not is_own_note and (self._is_guarded(real) or self._is_guarded(Path(os.path.normpath(path)))):
            self.unused.append(Unused(str(importer), key, _GUARDED))
        elif within and not (real.is_relative_to(within.resolve()) or self._is_open(real)):
            reason = "It is outside the project. A session here asks, or add it to sandbox_read."
            self.outside[real] = Unused(str(importer), key, reason)
        else:
            return True
        return False

    def _first_of(self, choices: list[Path], within: Path | None) -> list[Instruction]:
        """Also a later one that builds on it, as a CLAUDE.md that imports AGENTS.md does."""
        if not (paths := list(filter(os.path.isfile, choices))):
            return []
        found, first = self._read(paths[:1], within), os.path.realpath(paths[0])
        for path in paths[1:]:
            reader = InstructionReader(self._configuration, self._show, self._is_guarded, self._is_open)
            theirs = reader._read([path], within)
            is_beside = path.name == paths[0].name == "CLAUDE.md"  # Claude Code reads both of its own.
            if is_beside or Path(first) in reader.seen:
                found += self._read([path], within)
            elif theirs and theirs[0].lines not in (one.lines for one in found):
                reason = f"{self._show(paths[0])} is read in its place, unless one imports the other with @."
                self.unused.append(Unused(str(path), "", reason))
        return found

    def _imports_of(self, path: Path, content: bytes, within: Path | None, hops: int) -> Iterator[Path]:
        """A word that names no file, such as @types/node, is only text."""
        text = re.sub(_CODE, " ", content.decode("utf-8-sig", "replace")) if b"@" in content else ""
        for word in dict.fromkeys(re.findall(_IMPORT, text) if text else ()):
            names = (word.replace("\\ ", " "), word.partition("#")[0].rstrip(".,;:!?)*'\""))
            folders = (path.parent, Path(os.path.realpath(path)).parent)
            places = (folder / os.path.expanduser(name) for name in names for folder in folders)
            key = f"@{names[1]}"
            if not (target := next(filter(os.path.isfile, places), None)):
                if names[1].endswith(".md"):
                    self.unused.append(Unused(str(path), key, _MISSING))
            elif (real := Path(os.path.realpath(target))) in self.seen:
                continue
            elif hops == _MAX_HOPS or self._imports == _MAX_IMPORTS:
                self.unused.append(Unused(str(path), key, _TOO_MANY))
            elif self._allows(target, within, path, key):
                self._imports += 1
                yield real

    def _of_other_agents(self, folder: Path, names: Iterable[str], within: Path | None) -> list[Instruction]:
        if not (paths := [folder / name for name in names if os.path.exists(f"{folder}/{name}")]):
            return []
        from .other_instructions import rule_files

        found: list[Instruction] = []
        for path in paths:
            if path.name in OPENCODE_CONFIGS:
                found += self._listed_in(path, within)
            elif os.path.isfile(path):
                found += self._read([path], within)
            else:
                found += filter(None, (self._rule(one, folder, within) for one in rule_files(path)))
        return found

    def _rule(self, path: Path, folder: Path, within: Path | None) -> Instruction | None:
        from .other_instructions import parse_rule

        if not (content := self._content_of(path, within)):
            return None
        try:
            text, patterns = parse_rule(content)
        except UserError as error:
            self.unused.append(Unused(str(path), "", str(error)))
            return None
        cut = f"\n[Cut here. The rest is in {self._show(path)}.]" * (len(content) > MAX_FILE_BYTES)
        return Instruction(self._show(path), f"{text}{cut}".encode(), path, patterns, folder)

    def _listed_in(self, config: Path, within: Path | None) -> Iterator[Instruction]:
        from ..settings.opencode import instructions_of
        from .other_instructions import files_matching

        try:
            entries = instructions_of(read_small_file(config) or b"", config)
        except (UserError, OSError) as error:
            self.unused.append(Unused(str(config), "", describe(error)))
            return
        for index, entry in enumerate(entries):
            key = f"instructions: {entry}"
            if "://" in entry:
                self.unused.append(Unused(str(config), key, "bosun fetches no instructions."))
            elif index >= _MAX_IMPORTS:
                self.unused.append(Unused(str(config), key, _TOO_MANY))
            elif paths := files_matching(entry, config.parent):
                allowed = (path for path in paths if self._allows(path, within, config, key))
                yield from self._read(allowed, within, hops=1)
            else:
                self.unused.append(Unused(str(config), key, _MISSING))
