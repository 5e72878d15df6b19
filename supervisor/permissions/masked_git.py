"""Making git pass over masked files.

To git, a mask is a file that was emptied or deleted: `git add -A` would commit that, and `git diff` would
print the old content. So the sandbox shows git other copies of three of its files. In the index the masked
files are marked as unchanged, info/exclude ignores them, and info/attributes makes them binary.
"""

import contextlib
import hashlib
import os
import re
import shutil
from collections.abc import Iterable
from pathlib import Path

from msgspec.structs import replace

from ...protocol.system.atomic import draft_beside, replace_file
from ..git.client import Git, Repository, find_repository
from ..processes.profile import PathRules, is_within

_NAMES_AT_ONCE = 500


class MaskedGit:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._known: dict[Repository, tuple[object, PathRules]] = {}

    async def complete(self, rules: PathRules, git: Git, folders: Iterable[Path]) -> PathRules:
        """For the repositories that hold a masked path and have to do with these folders."""
        parents = dict.fromkeys(Path(path).parent for path in rules.masked)
        for repository in dict.fromkeys(filter(None, map(find_repository, parents))):
            if any(f.is_relative_to(repository.top) or repository.top.is_relative_to(f) for f in folders):
                its = await self._for(repository, rules.masked, replace(git, folder=repository.top))
                rules = replace(
                    rules,
                    tracked=rules.tracked | its.tracked,
                    for_any_git=rules.for_any_git + its.for_any_git,
                    for_reading_git=rules.for_reading_git + its.for_reading_git,
                )
        return rules

    async def _for(self, repository: Repository, masked: tuple[str, ...], git: Git) -> PathRules:
        top, index, info = f"{repository.top}/", repository.git_dir / "index", repository.common_dir / "info"
        names = [path.removeprefix(top) for path in masked if path.startswith(top)]
        if any(is_within(str(repository.common_dir), path) or is_within(str(info), path) for path in masked):
            return PathRules()
        lines = ["/" + re.sub(r"[][*?\\ ]", r"\\\g<0>", name) for name in names if "\n" not in name]
        binary = [f"{quoted(line + below)} -diff" for line in lines for below in ("", "/**")]
        substitutes = (*self._extended(info / "exclude", lines), *self._extended(info / "attributes", binary))
        version = names, _version(index)
        if (known := self._known.get(repository)) is None or known[0] != version:
            known = self._known[repository] = version, await self._with_index(index, top, names, git)
        return replace(known[1], for_any_git=substitutes)

    async def _with_index(self, index: Path, top: str, names: list[str], git: Git) -> PathRules:
        if (listing := await git.read("ls-files", "-z")) is None:
            return PathRules(tracked=frozenset(top + name for name in names))  # Nothing may be lost.
        starts = tuple(f"{name}/" for name in names)
        files = [file for file in listing.split("\0") if f"{file}/".startswith(starts)]
        tracked = frozenset(top + name for name in names if any(is_within(file, name) for file in files))
        with contextlib.suppress(OSError):
            if files:
                # A sandbox that is still running keeps the old one, and a new name makes a new profile.
                folder = self._folder / _digest(bytes(index))
                shutil.rmtree(folder, ignore_errors=True)
                folder.mkdir(parents=True)
                copy = shutil.copy2(index, draft_beside(str(folder / "index")))
                on_copy = replace(git, env={**git.env, "GIT_INDEX_FILE": copy})
                for at in range(0, len(files), _NAMES_AT_ONCE):
                    await on_copy.read(
                        "update-index", "--skip-worktree", "--", *files[at : at + _NAMES_AT_ONCE]
                    )
                return PathRules(tracked=tracked, for_reading_git=((str(index), copy),))
        return PathRules(tracked=tracked)

    def _extended(self, file: Path, lines: list[str]) -> list[tuple[str, str]]:
        with contextlib.suppress(OSError):
            if os.path.realpath(file) == str(file):
                if not file.exists():  # A mount needs a file to lie on.
                    file.parent.mkdir(exist_ok=True)
                    file.touch()
                content = b"\n".join([file.read_bytes(), *map(os.fsencode, lines), b""])
                if not (copy := self._folder / _digest(b"%d %s" % (file.stat().st_ino, content))).exists():
                    self._folder.mkdir(parents=True, exist_ok=True)
                    replace_file(copy, content, syncs=False)
                return [(str(file), str(copy))]
        return []


def quoted(pattern: str) -> str:
    """For a line of attributes."""
    return '"' + pattern.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'


def _version(file: Path) -> object:
    with contextlib.suppress(OSError):
        return (status := file.stat()).st_ino, status.st_ctime_ns
    return None


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]
