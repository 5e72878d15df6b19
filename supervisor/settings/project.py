"""What a project supplies. It is read once, so what is used is exactly what was shown and digested."""

import hashlib
from pathlib import Path

import msgspec

from ...protocol.text import one_line, valid_text
from ..extensions.files import markdown_files
from ..git import find_repository
from .checking import read_small_file
from .layers import FILE_NAMES, Layer, file_values
from .reach import NAMED_KEYS, Claim, as_values, claims
from .schema import Settings

PROJECT_FOLDER = ".bosun"
WORKTREES_FOLDER = f"{PROJECT_FOLDER}/worktrees"
AGENT_FOLDERS = (".claude/agents", f"{PROJECT_FOLDER}/agents")


class Trust(msgspec.Struct, frozen=True):
    files: dict[str, str]  # The digest of each file, as it was when the person agreed.
    named_keys: tuple[str, ...] = ()


class Project(msgspec.Struct, frozen=True):
    folder: Path
    files: dict[str, str] = msgspec.field(default_factory=dict)  # Digests, by path within the folder.
    claims: dict[str, list[Claim]] = msgspec.field(default_factory=dict)
    agent_files: dict[str, bytes] = msgspec.field(default_factory=dict)

    @property
    def digest(self) -> str:
        return digest_of(self.files)

    @property
    def settings_files(self) -> dict[str, str]:
        """Trust in these alone still holds when agent files are added, but does not cover those."""
        return {name: digest for name, digest in self.files.items() if name in self.claims}

    @property
    def needs_trust(self) -> bool:
        return bool(self.wishes or self.agent_files)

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
            if wishes := [f"  {one_line(str(claim))}" for claim in made if claim.need == "trust"]:
                lines += [name, *wishes]
        if self.agent_files:
            lines += ["Agent files (they instruct helpers, and may choose their model)"]
            lines += [f"  {one_line(name)}" for name in self.agent_files]
        return "\n".join(lines)

    def is_granted(self, claim: Claim, trust: Trust | None) -> bool:
        if claim.need != "trust":
            return claim.need == "nothing"
        return trust is not None and (claim.key not in NAMED_KEYS or claim.key in trust.named_keys)

    def layers(self, trust: Trust | None) -> list[Layer]:
        return [
            Layer(
                str(self.folder / name),
                as_values([c for c in made if self.is_granted(c, trust)]),
                self.folder,
            )
            for name, made in self.claims.items()
        ]


def digest_of(files: dict[str, str]) -> str:
    """The same in every checkout of the same content."""
    return hashlib.sha256(msgspec.json.encode(files, order="sorted")).hexdigest()


def read_project(workspace: Path, home: Path, users: Settings, warnings: list[str]) -> Project:
    project = Project(_project_folder(workspace, home))
    if (project.folder / PROJECT_FOLDER).resolve() == home:
        return project  # These are the user's own, and have been read as such.
    for name in (f"{PROJECT_FOLDER}/{file_name}" for file_name in FILE_NAMES):
        path = project.folder / name
        if (content := read_small_file(path)) is not None:
            project.files[name] = hashlib.sha256(content).hexdigest()
            project.claims[name] = list(claims(file_values(content, path, warnings), users))
            if keys := [claim.key for claim in project.claims[name] if claim.need == "impossible"]:
                warnings.append(f"{path}: ignored {', '.join(keys)}, which only your own settings can set.")
    if project.folder != Path.home().resolve():
        for path, content in markdown_files((project.folder / name for name in AGENT_FOLDERS), warnings):
            name = valid_text(str(path.relative_to(project.folder)))
            project.files[name], project.agent_files[name] = hashlib.sha256(content).hexdigest(), content
    return project


def _project_folder(workspace: Path, home: Path) -> Path:
    """The nearest with settings, up to the repository's top: starting in a subfolder must not drop a rule."""
    repository = find_repository(workspace)
    top = repository.top if repository else workspace
    folders = [
        f for f in (workspace, *workspace.parents) if f.is_relative_to(top) and f / PROJECT_FOLDER != home
    ]
    for signs in ([f"{PROJECT_FOLDER}/{name}" for name in FILE_NAMES], AGENT_FOLDERS):
        for folder in folders:
            if any((folder / sign).exists() for sign in signs):
                return folder
    return workspace
