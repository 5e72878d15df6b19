"""What a project supplies. It is read once, so what is used is exactly what was shown and digested."""

import hashlib
from pathlib import Path

import msgspec

from ...protocol.text import one_line
from ..git import find_repository
from .checking import read_small_file
from .layers import FILE_NAMES, Layer, file_values
from .reach import NAMED_KEYS, Claim, as_values, claims
from .schema import Settings

PROJECT_FOLDER = ".bosun"


class Trust(msgspec.Struct, frozen=True):
    files: dict[str, str]  # The digest of each file, as it was when the person agreed.
    named_keys: tuple[str, ...] = ()


class Project(msgspec.Struct, frozen=True):
    folder: Path
    files: dict[str, str] = msgspec.field(default_factory=dict)  # Digests, by path within the folder.
    claims: dict[str, list[Claim]] = msgspec.field(default_factory=dict)

    @property
    def digest(self) -> str:
        """The same in every checkout of the same content."""
        return hashlib.sha256(msgspec.json.encode(self.files, order="sorted")).hexdigest()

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
    return project


def _project_folder(workspace: Path, home: Path) -> Path:
    """The nearest with settings, up to the repository's top: starting in a subfolder must not drop a rule."""
    repository = find_repository(workspace)
    for folder in (workspace, *workspace.parents):
        if not folder.is_relative_to(repository.top if repository else workspace):
            break
        if folder / PROJECT_FOLDER != home and any(
            (folder / PROJECT_FOLDER / n).exists() for n in FILE_NAMES
        ):
            return folder
    return workspace
