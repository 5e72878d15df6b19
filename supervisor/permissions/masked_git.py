"""Making git pass over masked files.

To git, a mask is a file that was emptied or deleted: `git add -A` would commit that, and `git diff` would
print the old content. So the sandbox shows git other copies of some of its files. In the index the masked
files are marked as unchanged, info/exclude ignores them, info/attributes makes them binary, and refs/replace
puts a notice in the place of their blobs.
"""

import contextlib
import hashlib
import os
import re
import shutil
from pathlib import Path

import trio
from msgspec.structs import replace

from ...protocol.system.atomic import replace_file
from ..git.client import Git, Repository, find_repository
from ..processes.profile import Overlay, PathRules, is_within

_NAMES_AT_ONCE = 500
_KEPT = 3
_HISTORY_S = 2
_NOTICE = "[Hidden by a deny rule.]\n"


class MaskedGit:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._known: dict[Repository, tuple[object, PathRules]] = {}

    async def complete(self, rules: PathRules, git: Git, folders: list[Path]) -> PathRules:
        """For the repositories that hold a masked path and lie in these folders."""
        parents = dict.fromkeys(Path(path).parent for path in rules.masked)
        for repository in dict.fromkeys(filter(None, map(find_repository, parents))):
            if any(map(repository.top.is_relative_to, folders)):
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
        overlays = (*self._extended(info / "exclude", lines), *self._extended(info / "attributes", binary))
        version = names, _version(index)
        if (known := self._known.get(repository)) is None or known[0] != version:
            known = self._known[repository] = version, await self._for_tracked(repository, names, git)
        return replace(known[1], for_any_git=overlays)

    async def _for_tracked(self, repository: Repository, names: list[str], git: Git) -> PathRules:
        top = f"{repository.top}/"
        if (listing := await git.read("ls-files", "--stage", "-z")) is None:
            return PathRules(tracked=frozenset(top + name for name in names))  # Nothing may be lost.
        blobs = {file: blob for blob, file in re.findall(r"\d+ (\w+) \d\t([^\0]+)", listing)}
        starts = tuple(f"{name}/" for name in names)
        files = [file for file in blobs if f"{file}/".startswith(starts)]
        holders = {str(path) for file in files for path in (Path(file), *Path(file).parents)}
        rules = PathRules(tracked=frozenset(top + name for name in names if name in holders))
        with contextlib.suppress(OSError):
            if files:
                # A sandbox that is still running keeps the old ones, and new names make a new profile.
                folder = self._folder / _digest(bytes(repository.git_dir)) / os.urandom(4).hex()
                for old in sorted(folder.parent.glob("*"), key=os.path.getmtime)[:-_KEPT]:
                    shutil.rmtree(old, ignore_errors=True)
                folder.mkdir(parents=True)
                secret = {blobs.pop(file) for file in files} | await _earlier_blobs(names, git)
                overlays = (
                    await _index_without(files, repository, folder, git),
                    await _replacements(secret - set(blobs.values()), repository, folder, git),
                )
                return replace(rules, for_reading_git=overlays)
        return rules

    def _extended(self, file: Path, lines: list[str]) -> list[Overlay]:
        with contextlib.suppress(OSError):
            if os.path.realpath(file) == str(file):
                if not file.exists():  # A mount needs a file to lie on.
                    file.parent.mkdir(exist_ok=True)
                    file.touch()
                content = b"\n".join([file.read_bytes(), *map(os.fsencode, lines), b""])
                if not (copy := self._folder / _digest(b"%d %s" % (file.stat().st_ino, content))).exists():
                    self._folder.mkdir(parents=True, exist_ok=True)
                    replace_file(copy, content, syncs=False)
                return [Overlay(str(copy), str(file))]
        return []


async def _index_without(files: list[str], repository: Repository, folder: Path, git: Git) -> Overlay:
    copy = str(shutil.copy2(index := repository.git_dir / "index", folder))
    on_copy = replace(git, env={**git.env, "GIT_INDEX_FILE": copy})
    for at in range(0, len(files), _NAMES_AT_ONCE):
        await on_copy.read("update-index", "--skip-worktree", "--", *files[at : at + _NAMES_AT_ONCE])
    return Overlay(copy, str(index))


async def _earlier_blobs(names: list[str], git: Git) -> set[str]:
    with trio.move_on_after(_HISTORY_S):
        options = ("--all", "--format=", "--raw", "--no-abbrev", "--no-renames")
        log = await git.read("--literal-pathspecs", "log", *options, "--", *names)
        return set(re.findall(r"(?m)^:\d+ 10\d+ \w+ (\w+)", log or ""))
    return set()


async def _replacements(blobs: set[str], repository: Repository, folder: Path, git: Git) -> Overlay:
    (refs := repository.common_dir / "refs" / "replace").mkdir(exist_ok=True)
    copy = shutil.copytree(refs, folder / "replace", symlinks=True)
    (folder / "notice").write_text(_NOTICE)
    if notice := await git.read("hash-object", "-w", "--no-filters", str(folder / "notice")):
        for blob in blobs - set(os.listdir(copy)):
            (copy / blob).write_text(notice)
    return Overlay(str(copy), str(refs))


def quoted(pattern: str) -> str:
    """For a line of attributes."""
    return '"' + pattern.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'


def _version(file: Path) -> object:
    with contextlib.suppress(OSError):
        return (status := file.stat()).st_ino, status.st_ctime_ns
    return None


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]
