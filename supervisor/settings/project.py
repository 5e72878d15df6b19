"""What a project supplies. It is read once, so what is used is exactly what was shown and digested."""

import hashlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from ...protocol.text import one_line, valid_text
from ..errors import UserError, describe
from ..extensions.files import Source, shelves, sources_on
from ..git import find_repository
from .checking import read_small_file
from .layers import FILE_NAMES, Layer, file_values
from .reach import NAMED_KEYS, Claim, as_values, claims
from .schema import Settings

PROJECT_FOLDER = ".bosun"
SETTINGS_FOLDERS = (PROJECT_FOLDER, ".claude")
WORKTREES_FOLDER = f"{PROJECT_FOLDER}/worktrees"

_OWN_FILES = tuple(f"{PROJECT_FOLDER}/{name}" for name in FILE_NAMES)
_CLAUDES_FILES = (".mcp.json", ".claude/settings.json", ".claude/settings.local.json")
_RESTRICTIONS = ("permissions.ask", "permissions.deny", "network.deny")


class Trust(msgspec.Struct, frozen=True):
    files: dict[str, str]  # The digest of each file, as it was when the person agreed.
    named_keys: tuple[str, ...] = ()


class Project(msgspec.Struct, frozen=True):
    folder: Path
    files: dict[str, str] = msgspec.field(default_factory=dict)  # Digests, by path within the folder.
    claims: dict[str, list[Claim]] = msgspec.field(default_factory=dict)
    sources: dict[str, Source] = msgspec.field(default_factory=dict)
    pins: dict[str, list[str]] = msgspec.field(default_factory=dict)  # What each settings file runs.
    neighbours: list[Layer] = msgspec.field(default_factory=list)  # From other folders on the way here.

    @property
    def digest(self) -> str:
        return digest_of(self.files)

    @property
    def settings_files(self) -> dict[str, str]:
        """Trust in bosun's own settings still holds when other files are added, but does not cover those."""
        names = [one for name in _OWN_FILES if name in self.claims for one in (name, *self.pins[name])]
        return {name: self.files[name] for name in names}

    @property
    def needs_trust(self) -> bool:
        return bool(self.wishes or self.sources)

    def is_covered_by(self, trust: Trust | None) -> bool:
        return trust is not None and trust.files == self.files

    @property
    def wishes(self) -> list[Claim]:
        return [claim for made in self.claims.values() for claim in made if claim.need == "trust"]

    @property
    def named_keys(self) -> tuple[str, ...]:
        return tuple(key for key in NAMED_KEYS if any(wish.key == key for wish in self.wishes))

    def report(self) -> str:
        """What trusting it would allow."""
        lines: list[str] = []
        for name, made in self.claims.items():
            if wishes := [f"  {line}" for claim in made if claim.need == "trust" for line in claim.lines]:
                lines += [name, *wishes]
            if self.pins[name]:
                lines.append(f"  (also these files, as they are now: {', '.join(self.pins[name])})")
        if self.sources:
            lines += ["Files that instruct the model, or that run"]
            lines += [f"  {title_of(source)} ({name})" for name, source in self.sources.items()]
        return "\n".join(map(one_line, lines))

    def refused(self, trust: Trust | None) -> list[str]:
        """What it asks for and does not get."""
        wishes = ((name, one) for name, made in self.claims.items() for one in made if one.need == "trust")
        keys = [claim.key for name, claim in wishes if not _is_granted(name, claim, trust)]
        titles = [] if self.is_covered_by(trust) else map(title_of, self.sources.values())
        return list(dict.fromkeys([*keys, *titles]))

    def layers(self, trust: Trust | None) -> list[Layer]:
        return self.neighbours + [
            Layer(
                str(self.folder / name),
                as_values([claim for claim in made if _is_granted(name, claim, trust)]),
                self.folder,
            )
            for name, made in self.claims.items()
        ]


def title_of(source: Source) -> str:
    kind = source.shelf.kind
    return kind if kind == "system prompt" else valid_text(f"{kind} {'/' * (kind == 'command')}{source.name}")


def digest_of(files: dict[str, str]) -> str:
    """The same in every checkout of the same content."""
    return hashlib.sha256(msgspec.json.encode(files, order="sorted")).hexdigest()


def read_project(workspace: Path, home: Path, users: Settings, warnings: list[str]) -> Project:
    folders = _folders_up_from(workspace, home)
    project = Project(folder := _nearest_with_settings(folders) or workspace)
    for other in sorted(set(folders) - {folder, Path.home().resolve()}):
        project.neighbours.extend(_restrictions_in(other, users, warnings))
    if (folder / PROJECT_FOLDER).resolve() == home:
        return project  # These are the user's own, and have been read as such.
    is_home = folder == Path.home().resolve()
    skill_dirs = [name for name in users.skill_dirs if not os.path.isabs(os.path.expanduser(name))]
    for name in (*(() if is_home else _CLAUDES_FILES), *_OWN_FILES):
        skill_dirs += _read_settings(project, name, users, warnings).get("skill_dirs", ())
    more = [folder / os.path.expanduser(name) for name in skill_dirs]
    if not is_home:
        found = shelves(folder, folder / PROJECT_FOLDER, "project", more)
        for source in sources_on(found, warnings, is_projects=True):
            name = valid_text(os.path.relpath(source.path, folder))
            project.files[name], project.sources[name] = hashlib.sha256(source.content).hexdigest(), source
    return project


def _restrictions_in(folder: Path, users: Settings, warnings: list[str]) -> Iterator[Layer]:
    """Starting in a subfolder must not drop a rule."""
    for name in (*_CLAUDES_FILES[1:], *_OWN_FILES):
        try:
            content = read_small_file(path := folder / name)
            values = _values_in(content, name, path, []) if content else {}
        except UserError as error:
            warnings.append(f"Skipped a file. {describe(error)}")
            continue
        if kept := [claim for claim in claims(values, users) if claim.key in _RESTRICTIONS]:
            yield Layer(str(path), as_values(kept), folder)


def _read_settings(project: Project, name: str, users: Settings, warnings: list[str]) -> dict[str, Any]:
    path = project.folder / name
    try:
        if (content := read_small_file(path)) is None:
            return {}
        values = _values_in(content, name, path, warnings)
    except UserError as error:
        if name in _OWN_FILES:
            raise
        warnings.append(f"Skipped a file. {describe(error)}")  # It is another program's.
        return {}
    project.files[name] = hashlib.sha256(content).hexdigest()
    project.claims[name], project.pins[name] = list(claims(values, users)), []
    if keys := [claim.key for claim in project.claims[name] if claim.need == "impossible"]:
        warnings.append(f"{path}: ignored {', '.join(keys)}, which only your own settings can set.")
    if values.get("hooks") or values.get("mcp_servers"):
        from ..extensions.pins import pins_of_settings  # The shell's parser is slow to import.

        project.files.update(pins := pins_of_settings(values, project.folder))
        project.pins[name] = list(pins)
    return values


def _values_in(content: bytes, name: str, path: Path, warnings: list[str]) -> dict[str, Any]:
    if name in _OWN_FILES:
        return file_values(content, path, warnings)
    from ..extensions.claude import as_our_settings

    return as_our_settings(content, path, warnings)


def _is_granted(name: str, claim: Claim, trust: Trust | None) -> bool:
    if claim.need != "trust":
        return claim.need == "nothing"
    is_trusted = trust is not None and name in trust.files
    return is_trusted and (claim.key not in NAMED_KEYS or bool(trust and claim.key in trust.named_keys))


def _folders_up_from(workspace: Path, home: Path) -> list[Path]:
    repository = find_repository(workspace)
    top = repository.top if repository else workspace
    return [
        f for f in (workspace, *workspace.parents) if f.is_relative_to(top) and f / PROJECT_FOLDER != home
    ]


def _nearest_with_settings(folders: list[Path]) -> Path | None:
    others = [str(shelf.folder) for shelf in shelves(Path(), Path(PROJECT_FOLDER), "")[:-1]]
    for signs in (_OWN_FILES, _CLAUDES_FILES, (*others, f"{PROJECT_FOLDER}/system.md")):
        for folder in folders:
            if any(os.path.exists(folder / sign) for sign in signs):
                return folder
    return None
