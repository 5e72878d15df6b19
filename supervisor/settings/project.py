"""Project settings and extension files. They are read once, so what is used is what the user trusted.

Every folder with settings, from the repository's top down to the working folder, is a scope. Trust is kept
for each scope, so what was trusted at the top holds in every package below it.
"""

import hashlib
import os
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import msgspec

from ...protocol.text import one_line, valid_text
from ..errors import UserError, describe
from ..git.client import find_repository
from .layers import FILE_NAMES, Layer, file_values
from .project_scope import NAMED_KEYS, Claim, as_values, claims
from .schema import Settings
from .sources import Source, find_sources, source_dirs
from .validation import read_settings_file

if TYPE_CHECKING:
    from .pins import FilesRunBy

T = TypeVar("T")

PROJECT_FOLDER = ".bosun"
SETTINGS_FOLDERS = (PROJECT_FOLDER, ".claude")
WORKTREES_FOLDER = f"{PROJECT_FOLDER}/worktrees"
KEPT_FOLDER = f"{PROJECT_FOLDER}/kept"  # For the files of removed worktrees that no commit holds.

_OWN_FILES = tuple(f"{PROJECT_FOLDER}/{name}" for name in FILE_NAMES)
_SERVERS_FILE = ".mcp.json"
_CLAUDES_FILES = (_SERVERS_FILE, ".claude/settings.json", ".claude/settings.local.json")


class Trust(msgspec.Struct, frozen=True):
    files: dict[str, str]  # The digest of each file, as it was when the user agreed.
    named_keys: tuple[str, ...] = ()


Trusted = Mapping[Path, Trust]  # By the scope's folder.


class Scope(msgspec.Struct, frozen=True):
    """What one folder supplies."""

    folder: Path
    files: dict[str, str] = msgspec.field(default_factory=dict)  # Digests, by path within the folder.
    claims: dict[str, list[Claim]] = msgspec.field(default_factory=dict)
    sources: dict[str, Source] = msgspec.field(default_factory=dict)
    pins: dict[str, list[str]] = msgspec.field(default_factory=dict)  # What each settings file runs.
    disabled_servers: set[str] = msgspec.field(default_factory=set)  # Names in any .mcp.json.

    @property
    def settings_files(self) -> dict[str, str]:
        """Trust in bosun's own settings still holds when other files are added, but does not cover those."""
        names = [one for name in _OWN_FILES if name in self.claims for one in (name, *self.pins[name])]
        return {name: self.files[name] for name in names}

    @property
    def needs_trust(self) -> bool:
        return bool(self.privileged or self.sources)

    def is_covered_by(self, trust: Trust | None) -> bool:
        return trust is not None and trust.files == self.files

    @property
    def privileged(self) -> list[Claim]:
        return [claim for made in self.claims.values() for claim in made if claim.need == "trust"]

    @property
    def named_keys(self) -> tuple[str, ...]:
        return tuple(key for key in NAMED_KEYS if any(claim.key == key for claim in self.privileged))

    def report(self, top: Path) -> list[str]:
        """What trusting it would allow, with paths that start from `top`."""
        lines: list[str] = []
        for name, made in self.claims.items():
            if privileged := [f"  {line}" for claim in made if claim.need == "trust" for line in claim.lines]:
                lines += [self.path_of(name, top), *privileged]
            if pins := [self.path_of(pin, top) for pin in self.pins[name]]:
                lines.append(f"  (also these files, as they are now: {', '.join(pins)})")
        if self.sources:
            lines += ["Files that instruct the model, or that run"]
            lines += [
                f"  {title_of(source)} ({self.path_of(name, top)})" for name, source in self.sources.items()
            ]
        return lines

    def path_of(self, name: str, top: Path) -> str:
        return valid_text(str(self.folder.relative_to(top) / name))

    def refused(self, trust: Trust | None) -> list[str]:
        """What it asks for and does not get."""
        privileged = (
            (name, one) for name, made in self.claims.items() for one in made if one.need == "trust"
        )
        keys = [claim.key for name, claim in privileged if not _is_granted(name, claim, trust)]
        titles = [] if self.is_covered_by(trust) else map(title_of, self.sources.values())
        return list(dict.fromkeys([*keys, *titles]))

    def layers(self, trust: Trust | None) -> list[Layer]:
        return [
            Layer(
                str(self.folder / name),
                as_values([claim for claim in made if _is_granted(name, claim, trust)]),
                self.folder,
            )
            for name, made in self.claims.items()
        ]


class Project(msgspec.Struct, frozen=True):
    folder: Path  # Where the user's own hooks and servers run: the nearest with settings.
    scopes: list[Scope]  # The outermost first. There is at least one.

    @property
    def top(self) -> Path:
        return self.scopes[0].folder

    @property
    def files(self) -> dict[str, str]:
        return self.gathered(lambda scope: scope.files)

    @property
    def sources(self) -> dict[str, Source]:
        return self.gathered(lambda scope: scope.sources)

    @property
    def needs_trust(self) -> bool:
        return any(scope.needs_trust for scope in self.scopes)

    @property
    def named_keys(self) -> tuple[str, ...]:
        return tuple(key for key in NAMED_KEYS if any(key in scope.named_keys for scope in self.scopes))

    def gathered(self, part: Callable[[Scope], Mapping[str, T]]) -> dict[str, T]:
        """That part of every scope, by path from the top."""
        return {
            one.path_of(name, self.top): value for one in self.scopes for name, value in part(one).items()
        }

    def untrusted(self, trusted: Trusted) -> "Project | None":
        """The scopes that need trust and lack it."""
        scopes = [s for s in self.scopes if s.needs_trust and not s.is_covered_by(trusted.get(s.folder))]
        return Project(self.folder, scopes) if scopes else None

    def is_covered_by(self, trusted: Trusted) -> bool:
        return self.untrusted(trusted) is None

    def report(self) -> str:
        """What trusting it would allow."""
        return "\n".join(one_line(line) for scope in self.scopes for line in scope.report(self.top))

    def refused(self, trusted: Trusted) -> list[str]:
        """What it asks for and does not get."""
        return list(dict.fromkeys(key for one in self.scopes for key in one.refused(trusted.get(one.folder))))

    def layers(self, trusted: Trusted) -> list[Layer]:
        return [layer for scope in self.scopes for layer in scope.layers(trusted.get(scope.folder))]

    def trusted_sources(self, trusted: Trusted) -> Iterator[Source]:
        for scope in self.scopes:
            if scope.is_covered_by(trusted.get(scope.folder)):
                yield from scope.sources.values()


def title_of(source: Source) -> str:
    kind = source.source_dir.kind
    return kind if kind == "system prompt" else valid_text(f"{kind} {'/' * (kind == 'command')}{source.name}")


def digest_of(files: dict[str, str]) -> str:
    """The same in every checkout of the same content."""
    return hashlib.sha256(msgspec.json.encode(files, order="sorted")).hexdigest()


def read_project(
    workspace: Path, home: Path, users: Settings, warnings: list[str], files_run_by: "FilesRunBy"
) -> Project:
    found = _folders_with_settings(_folders_up_from(workspace, home))
    nearest = found[0] if found else workspace
    folders = sorted({nearest, *(folder for folder in found if folder != Path.home().resolve())})
    scopes = [_read_scope(folder, home, users, warnings, files_run_by) for folder in folders]
    if any(scope.claims.get(_SERVERS_FILE) for scope in scopes):
        _disable_servers(scopes)
    return Project(nearest, scopes)


def _read_scope(
    folder: Path, home: Path, users: Settings, warnings: list[str], files_run_by: "FilesRunBy"
) -> Scope:
    scope = Scope(folder)
    if (folder / PROJECT_FOLDER).resolve() == home:
        return scope  # These are the user's own, and have been read as such.
    is_home = folder == Path.home().resolve()
    skill_dirs = [name for name in users.skill_dirs if not os.path.isabs(os.path.expanduser(name))]
    for name in (*(() if is_home else _CLAUDES_FILES), *_OWN_FILES):
        skill_dirs += _read_settings(scope, name, users, warnings, files_run_by).get("skill_dirs", ())
    more = [folder / os.path.expanduser(name) for name in skill_dirs]
    if not is_home:
        for source in find_sources(
            source_dirs(folder, folder / PROJECT_FOLDER, "project", more), warnings, folder
        ):
            name = valid_text(os.path.relpath(source.path, folder))
            scope.files[name], scope.sources[name] = hashlib.sha256(source.content).hexdigest(), source
    return scope


def _read_settings(
    scope: Scope, name: str, users: Settings, warnings: list[str], files_run_by: "FilesRunBy"
) -> dict[str, Any]:
    path = scope.folder / name
    try:
        if (content := read_settings_file(path)) is None:
            return {}
        if name in _OWN_FILES:
            values = file_values(content, path, warnings)
        else:
            from .claude_code import disabled_servers, from_claude_settings

            values = from_claude_settings(content, path, warnings)
            scope.disabled_servers.update(disabled_servers(content, path))
    except UserError as error:
        if name != _SERVERS_FILE:
            raise
        warnings.append(f"Skipped a file. {describe(error)}")  # No rule or guard is lost with it.
        return {}
    scope.files[name] = hashlib.sha256(content).hexdigest()
    scope.claims[name], scope.pins[name] = list(claims(values, users)), []
    if keys := [claim.key for claim in scope.claims[name] if claim.need == "impossible"]:
        warnings.append(f"{path}: ignored {', '.join(keys)}, which only your own settings can set.")
    if values.get("hooks") or values.get("mcp_servers"):
        from .pins import pins_of_settings  # Deferred: it imports the schemas of hooks and MCP servers.

        scope.files.update(pins := pins_of_settings(values, scope.folder, files_run_by))
        scope.pins[name] = list(pins)
    return values


def _disable_servers(scopes: list[Scope]) -> None:
    """Any of Claude Code's settings files can reject a server of .mcp.json, the user's own too."""
    from .claude_code import disabled_servers

    users = Path(os.path.expanduser(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude"), "settings.json")
    names = [name for scope in scopes for name in scope.disabled_servers]
    names += disabled_servers(read_settings_file(users) or b"", users)
    keys = {f"mcp_servers.{name}" for name in names}
    for made in (scope.claims.get(_SERVERS_FILE, []) for scope in scopes):
        for index, claim in enumerate(made):
            if claim.key in keys and isinstance(claim.value, dict):
                made[index] = msgspec.structs.replace(claim, value=claim.value | {"enabled": False})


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


def _folders_with_settings(folders: list[Path]) -> list[Path]:
    """Those with bosun's own files come first, then those with Claude Code's."""
    others = [str(one.folder) for one in source_dirs(Path(), Path(PROJECT_FOLDER), "")[:-1]]
    return [
        folder
        for signs in (_OWN_FILES, _CLAUDES_FILES, (*others, f"{PROJECT_FOLDER}/system.md"))
        for folder in folders
        if any(os.path.lexists(folder / sign) for sign in signs)
    ]
