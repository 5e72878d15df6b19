"""Guarding git repositories. To commands every `.git` is read-only, and only the broker's git changes one."""

import contextlib
import os
from pathlib import Path

import trio
from msgspec.structs import replace

from ..git.client import Git, Repository, find_repository
from ..processes.profile import PathRules, Profile, Right
from ..settings.project import SETTINGS_FOLDERS
from ..workspace.index import Search, name_index
from ..workspace.paths import Workspace

_CHECKOUT_STATE = ("HEAD", "index")
_CONTROLS = ("config", "hooks")  # Seatbelt can guard these in a writable directory. Landlock cannot.
_FRESH_S = 1.0
_EDITABLE_SOURCES = (".venv/src", "venv/src")
_GITLINK_MODE = (0o160000).to_bytes(4, "big")
_MARKERS = Search(lambda entry: entry.name == ".git", lambda names: ".git/" in names)


class Repositories:
    def __init__(self, git: Git) -> None:
        self._git = git
        self._gitlinks: dict[Path, tuple[object, list[Path]]] = {}  # By index file, with its version.
        # Clones that commands have made, with no commit, hook or setting of their own. They may remove those.
        self.disposable: set[Path] = set()
        self._last: tuple[tuple[Path, ...], float, list[Path]] = (), 0, []

    async def markers(self, workspace: Workspace) -> list[Path]:
        """Each `.git` in the workspace, be it a directory, a file or a link."""
        markers = await name_index.find(_MARKERS, workspace.folders)
        # Folders of dependencies are not searched. Two kinds of repository matter there: pip's editable
        # checkouts, and any that an index names, since `git status` at the top runs git in those.
        sources = (f"{top}/{name}" for top in workspace.folders for name in _EDITABLE_SOURCES)
        markers += (one for folder in filter(os.path.isdir, sources) for one in Path(folder).glob("*/.git"))
        tops = list(dict.fromkeys([*workspace.folders, *(marker.parent for marker in markers)]))
        for top in tops:
            for marker in await self._submodules(top):
                if marker not in markers and workspace.holds(marker) and os.path.lexists(marker):
                    markers.append(marker)
                    tops.append(marker.parent)
        self._last = workspace.folders, trio.current_time() + _FRESH_S, markers
        return markers

    async def _submodules(self, folder: Path) -> list[Path]:
        if not (repository := find_repository(folder)):
            return []
        index = repository.git_dir / "index"
        with contextlib.suppress(OSError, ValueError):
            version = (status := index.stat()).st_ino, status.st_ctime_ns
            if self._gitlinks.get(index, (None,))[0] != version:
                git = replace(self._git, folder=repository.top)
                listing = await git.read("ls-files", "--stage", "-z") if _may_have_gitlinks(index) else ""
                entries = (one for one in (listing or "").split("\0") if one.startswith("160000 "))
                self._gitlinks[index] = (
                    version,
                    [repository.top / one.partition("\t")[2] / ".git" for one in entries],
                )
            return self._gitlinks[index][1]
        return []

    async def _recent_markers(self, workspace: Workspace) -> list[Path]:
        """Where a search costs a walk, those that were found after one command will do for the next."""
        folders, stale_at, markers = self._last
        is_fresh = folders == workspace.folders and trio.current_time() < stale_at
        return markers if is_fresh and not name_index.is_watching else await self.markers(workspace)

    async def guard(self, profile: Profile, workspace: Workspace, around: list[Repository]) -> Profile:
        def is_in_reach(path: Path) -> bool:
            """A command may have written the pointer that leads here."""
            return workspace.holds(path) and profile.right_at(str(path)) != "none"

        paths = {repository.common_dir for repository in around}
        for marker in set(await self._recent_markers(workspace)) - self.disposable:
            named = find_repository(marker.parent)
            paths.update(
                filter(is_in_reach, [marker.resolve(), *([named.git_dir, named.common_dir] if named else [])])
            )
        outermost = sorted(str(path) for path in paths if paths.isdisjoint(path.parents))
        rights: dict[str, Right] = {path: "read" for path in outermost if profile.right_at(path) == "write"}
        return replace(profile.with_rights(rights), git_dirs=tuple(outermost))


def _may_have_gitlinks(index: Path) -> bool:
    """It spares most repositories a run of git."""
    return index.is_file() and (
        _GITLINK_MODE in index.read_bytes() or any(index.parent.glob("sharedindex.*"))
    )


def opened_to_git(
    profile: Profile, workspace: Workspace, repositories: list[Repository], *, writes: bool
) -> Profile:
    """The profile of the broker's git, from that of the command which called it."""
    rights: dict[str, Right] = dict.fromkeys(filter(os.path.isdir, profile.git_dirs), "write")
    own_git_files = {f"{repository.top}/.git" for repository in repositories}
    # Git must be able to check out settings, and to move or remove a submodule.
    lifted = {f"{folder}/{name}" for folder in workspace.folders for name in SETTINGS_FOLDERS}
    lifted |= set(profile.git_dirs) - own_git_files
    for repository in repositories:
        # A checkout that could change only part of the work tree would leave it in neither state.
        if writes and not Path.home().is_relative_to(repository.top):
            rights[str(repository.top)] = "write"
            rights |= {path: "read" for path in [f"{repository.top}/.git"] if os.path.isfile(path)}
        # Git must not move the main checkout to another commit while its files cannot follow.
        if all(one.git_dir != repository.common_dir for one in repositories):
            rights |= {f"{repository.common_dir}/{name}": "read" for name in _CHECKOUT_STATE}
    kept = tuple(one for one in profile.mounts if not (writes and one.right == "read" and one.path in lifted))
    return replace(profile, mounts=kept).with_rights(rights)


def without_a_broker(
    profile: Profile, workspace: Workspace, repositories: list[Repository], *, is_all_git: bool
) -> Profile:
    """Where no shim can be mounted, git has the command's own rights, so those must include `.git`."""
    profile = replace(profile, git_dirs=tuple(str(one.common_dir) for one in repositories))
    if is_all_git:
        profile = opened_to_git(profile, workspace, repositories, writes=True)
    rights: dict[str, Right] = dict.fromkeys(profile.git_dirs, "write")
    rights |= {f"{folder}/{name}": "read" for folder in profile.git_dirs for name in _CONTROLS}
    return profile.with_rights(rights)


def with_rules_for_git(profile: Profile, rules: PathRules, *, needs_work_tree: bool) -> Profile:
    """A git that writes has the real index, and would commit the mask of a tracked file."""
    mounts = tuple(one for one in profile.mounts if not (needs_work_tree and one.path in rules.tracked))
    overlays = tuple(one for one in profile.overlays if one not in rules.for_reading_git)
    profile = replace(profile, mounts=mounts, overlays=overlays)
    return profile.with_rights(
        {path: "read" for path in rules.read_only if profile.right_at(path) == "write"}
    )
