"""Project settings and extension files. They are read once, so what is used is what the user trusted.

Every folder with settings, from the repository's top down to the working folder, is a scope. Trust is kept
for each scope, so what was trusted at the top holds in every package below it.
"""

import hashlib
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import msgspec

from ...protocol.text import one_line, valid_text
from ..errors import UserError, describe
from ..git.client import find_repository
from .layers import FILE_NAMES, Layer, claude_folder, file_values
from .other_agents import CODEX_CONFIG, PROJECT_CONFIGS, other_source_dirs, unread_in
from .project_scope import NAMED_KEYS, CaveatOf, Claim, as_values, claims
from .schema import Settings
from .sources import Source, find_sources, source_dirs
from .validation import Unused, read_settings_file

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
# Earlier releases ignored these, so a user who trusted a file then was never shown them.
_ADDED_KEYS = ("env", "additional_directories", "plugins", "api_key_command", "headers")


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
    additions: set[str] = msgspec.field(default_factory=set)  # Those of `files` that earlier releases lack.
    unused: list[Unused] = msgspec.field(default_factory=list)

    def add(self, files: Mapping[str, str]) -> None:
        self.additions.update(files.keys() - self.files.keys())
        self.files.update(files)

    @property
    def without_additions(self) -> dict[str, str]:
        """Trust from an earlier release still holds for what it was given to, and for no more."""
        return {name: digest for name, digest in self.files.items() if name not in self.additions}

    @property
    def settings_files(self) -> dict[str, str]:
        """Trust in bosun's own settings still holds when other files are added, but does not cover those."""
        names = [one for name in _OWN_FILES if name in self.claims for one in (name, *self.pins[name])]
        names += (_addition(name, claim) for name in _OWN_FILES for claim in self.claims.get(name, ()))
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

    def report(self, top: Path, caveat_of: CaveatOf) -> list[str]:
        """What trusting it would allow, with paths that start from `top`."""
        lines: list[str] = []
        for name, made in self.claims.items():
            if privileged := _lines_of(made, caveat_of):
                lines += [self.path_of(name, top), *(f"  {line}" for line in privileged)]
            if pins := [self.path_of(pin, top) for pin in self.pins[name]]:
                lines.append(f"  (also these files, as they are now: {', '.join(pins)})")
        if self.sources:
            lines += ["Files that instruct the model, or that run"]
        for name, source in self.sources.items():
            lines.append(f"  {title_of(source)} ({self.path_of(name, top)})")
            for claim in claims(dict(source.settings), Settings()):
                when = "from the first message" if claim.key.startswith("mcp_") else "while it is in use"
                lines += (f"    {when}, {line}" for line in _lines_of([claim], caveat_of))
            if pins := [self.path_of(pin, top) for pin in self.pins.get(name, ())]:
                lines.append(f"    (also these files, as they are now: {', '.join(pins)})")
        return lines

    def trusted_sources(self, trust: Trust | None) -> dict[str, Source]:
        if self.is_covered_by(trust):
            return self.sources
        if not trust or trust.files != self.without_additions:
            return {}
        earlier = {name: source for name, source in self.sources.items() if name in trust.files}
        return {name: msgspec.structs.replace(source, settings={}) for name, source in earlier.items()}

    def path_of(self, name: str, top: Path) -> str:
        return valid_text(str(self.folder.relative_to(top) / name))

    def refused(self, trust: Trust | None) -> list[str]:
        """What it asks for and does not get."""
        keys = [key for name in self.claims for key in self.refused_in(name, trust)]
        trusted = self.trusted_sources(trust)
        titles = [
            f"the {' and '.join(source.settings)} of " * (name in trusted) + title_of(source)
            for name, source in self.sources.items()
            if trusted.get(name) != source
        ]
        return list(dict.fromkeys([*keys, *titles]))

    def refused_in(self, name: str, trust: Trust | None) -> list[str]:
        return [
            one.key for one in self.claims[name] if one.need == "trust" and not _is_granted(name, one, trust)
        ]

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

    def report(self, caveat_of: CaveatOf) -> str:
        """What trusting it would allow."""
        return "\n".join(one_line(line) for one in self.scopes for line in one.report(self.top, caveat_of))

    def refused(self, trusted: Trusted) -> list[str]:
        """What it asks for and does not get."""
        return list(dict.fromkeys(key for one in self.scopes for key in one.refused(trusted.get(one.folder))))

    def layers(self, trusted: Trusted) -> list[Layer]:
        return [layer for scope in self.scopes for layer in scope.layers(trusted.get(scope.folder))]

    def trusted_sources(self, trusted: Trusted) -> Iterator[Source]:
        for scope in self.scopes:
            yield from scope.trusted_sources(trusted.get(scope.folder)).values()


def title_of(source: Source) -> str:
    kind = source.source_dir.kind
    return kind if kind == "system prompt" else valid_text(f"{kind} {'/' * (kind == 'command')}{source.name}")


def digest_of(files: dict[str, str]) -> str:
    """The same in every checkout of the same content."""
    return hashlib.sha256(msgspec.json.encode(files, order="sorted")).hexdigest()


def read_project(
    workspace: Path, home: Path, users: Settings, warnings: list[str], files_run_by: "FilesRunBy"
) -> Project:
    found = _folders_with_settings(above := _folders_up_from(workspace, home))
    nearest = found[0] if found else workspace
    found += filter(_has_other_agents_files, above) if users.other_agents_files else ()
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
    has_others = users.other_agents_files
    for name in (*(() if is_home else _CLAUDES_FILES), *_OWN_FILES):
        values = _read_settings(scope, name, users, warnings, files_run_by)
        skill_dirs += values.get("skill_dirs", ())
        has_others = values.get("other_agents_files", has_others)
    more = [folder / os.path.expanduser(name) for name in skill_dirs]
    if is_home:
        return scope
    folders, sources = source_dirs(folder, folder / PROJECT_FOLDER, "project", more), list[Source]()
    if has_others:
        folders[:0] = other_source_dirs(folder)
        sources += (one for name in PROJECT_CONFIGS for one in _read_other(scope, name, users, files_run_by))
        scope.unused.extend(unread_in(folder))
    for source in (*sources, *find_sources(folders, warnings, folder)):
        _add_source(scope, source, files_run_by)
    return scope


def _add_source(scope: Scope, source: Source, files_run_by: "FilesRunBy") -> None:
    name = valid_text(os.path.relpath(source.path, scope.folder) + f": {source.key}" * bool(source.key))
    digest, scope.sources[name] = hashlib.sha256(source.content).hexdigest(), source
    if source.source_dir.is_other_agents:
        scope.add({name: digest})
    else:
        scope.files[name] = digest
        scope.additions.discard(name)
    if source.settings:
        scope.add({f"{name} (frontmatter)": digest})
        scope.add(_pin(scope, name, source.settings, files_run_by))


def _read_other(scope: Scope, name: str, users: Settings, files_run_by: "FilesRunBy") -> list[Source]:
    """Codex's or opencode's. Only one with servers or commands has a part in the trust."""
    path, commands = scope.folder / name, list[Source]()
    try:
        if (content := read_settings_file(path)) is None:
            return []
        if path.name == CODEX_CONFIG:
            from .codex import from_codex_config

            values = from_codex_config(content, path, scope.unused)
        else:
            from .opencode import commands_of, from_opencode_config

            values = from_opencode_config(content, path, scope.unused)
            commands += commands_of(content, path, scope.folder)
    except (UserError, OSError) as error:
        scope.unused.append(Unused(str(path), "", describe(error)))
        return []
    taken = {claim.key for made in scope.claims.values() for claim in made}
    made = list(claims(values, users))
    twins = [one for one in made if one.need == "impossible" or (one.need == "trust" and one.key in taken)]
    scope.unused.extend(
        Unused(str(path), one.key, "Another file has a server of that name.") for one in twins
    )
    if made := [claim for claim in made if claim not in twins]:
        scope.claims[name] = made
        scope.add({name: hashlib.sha256(content).hexdigest(), **_pin(scope, name, values, files_run_by)})
    return commands


def _pin(scope: Scope, name: str, values: Mapping[str, Any], files_run_by: "FilesRunBy") -> dict[str, str]:
    pins: dict[str, str] = {}
    if values.get("hooks") or values.get("mcp_servers"):
        from .pins import pins_of_settings  # Deferred: it imports the schemas of hooks and MCP servers.

        pins = pins_of_settings(values, scope.folder, files_run_by)
    scope.pins[name] = list(pins)
    return pins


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

            values = from_claude_settings(content, path, warnings, scope.unused, users)
            scope.disabled_servers.update(disabled_servers(content, path))
    except UserError as error:
        if name != _SERVERS_FILE:
            raise
        warnings.append(f"Skipped a file. {describe(error)}")  # No rule or guard is lost with it.
        return {}
    scope.files[name] = hashlib.sha256(content).hexdigest()
    scope.claims[name] = list(claims(values, users))
    scope.add({_addition(name, claim): scope.files[name] for claim in scope.claims[name]})
    if keys := [claim.key for claim in scope.claims[name] if claim.need == "impossible"]:
        warnings.append(f"{path}: ignored {', '.join(keys)}, which only your own settings can set.")
    scope.files.update(_pin(scope, name, values, files_run_by))
    if command := values.get("api_key_command"):
        from .pins import pins_of

        scope.add(pins := dict(pins_of(command, scope.folder, scope.folder, files_run_by)))
        scope.pins[name] += pins
    return values


def _addition(name: str, claim: Claim) -> str:
    """The entry in a scope's files that stands for this claim: by default, that of its file."""
    group = claim.key.partition(".")[0]
    is_added = group in _ADDED_KEYS or (name in _CLAUDES_FILES and group in ("provider", "base_url"))
    return f"{name} ({group})" if is_added else name


def _lines_of(made: Iterable[Claim], caveat_of: CaveatOf) -> list[str]:
    return [line for claim in made if claim.need == "trust" for line in claim.lines(caveat_of)]


def _disable_servers(scopes: list[Scope]) -> None:
    """Any of Claude Code's settings files can reject a server of .mcp.json, the user's own too."""
    from .claude_code import disabled_servers

    users = claude_folder() / "settings.json"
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
    is_trusted = trust is not None and _addition(name, claim) in trust.files
    return is_trusted and (claim.key not in NAMED_KEYS or bool(trust and claim.key in trust.named_keys))


def _folders_up_from(workspace: Path, home: Path) -> list[Path]:
    repository = find_repository(workspace)
    top = repository.top if repository else workspace
    return [
        f for f in (workspace, *workspace.parents) if f.is_relative_to(top) and f / PROJECT_FOLDER != home
    ]


def _has_other_agents_files(folder: Path) -> bool:
    return any(os.path.lexists(f"{folder}/{name}") for name in (*PROJECT_CONFIGS, ".opencode", ".codex"))


def _folders_with_settings(folders: list[Path]) -> list[Path]:
    """Those with bosun's own files come first, then those with Claude Code's."""
    others = [str(one.folder) for one in source_dirs(Path(), Path(PROJECT_FOLDER), "")[:-1]]
    return [
        folder
        for signs in (_OWN_FILES, _CLAUDES_FILES, (*others, f"{PROJECT_FOLDER}/system.md"))
        for folder in folders
        if any(os.path.lexists(folder / sign) for sign in signs)
    ]
