"""Planning a sandbox profile from the settings, the disk and what a call needs. It creates nothing."""

import contextlib
import glob
import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from ..git.client import Repository
from ..processes.profile import Access, Profile, Right, is_within, right_at
from ..settings.project import SETTINGS_FOLDERS
from ..settings.schema import Settings
from ..workspace.credentials import Credentials
from ..workspace.paths import Workspace
from .folders import SandboxDirs
from .monorepo import monorepos_around, rights_at_roots
from .rights import make_read_only, mask, mounts_of, resolve_paths, show
from .sockets import socket_places
from .visibility import Visibility

# Each of these can name a program that the user's own git would run later, outside any sandbox.
_GIT_CONTROLS = ("hooks", "config", "config.worktree", "commondir")
_CHECKOUT_STATE = ("HEAD", "index")


class ProfilePlanner:
    def __init__(
        self, env: Mapping[str, str], credentials: Credentials, own: SandboxDirs, visibility: Visibility
    ) -> None:
        self._credentials, self._own, self._visibility = credentials, own, visibility
        self._sockets = socket_places(env)

    def plan(self, access: Access, settings: Settings, workspace: Workspace) -> Profile:
        if access.is_sealed:
            return self._sealed(workspace)
        visibility = self._visibility
        tmp = None if self._reads_the_machines_tmp(access, workspace) else self._own.tmp
        repositories = visibility.repositories(workspace)
        homes = visibility.hidden_homes(workspace, settings)
        rights: dict[str, Right] = dict.fromkeys([*self._sockets, *homes, *(["/tmp"] if tmp else [])], "none")
        # Under the private /tmp it would be an empty, writable folder around the real .git.
        show(rights, [str(r.main_checkout) for r in repositories if r.main_checkout.is_relative_to("/tmp")])
        show(rights, visibility.shown)
        mask(rights, map(str, workspace.hidden))
        work = [str(path) for r in repositories for path in (r.top, r.common_dir)]
        work += self._installations_in(workspace.hidden)
        needed = [*visibility.own, *visibility.programs, os.path.realpath("/etc/resolv.conf")]
        show(rights, sorted([*needed, *work]))
        rights |= dict.fromkeys(map(str, workspace.folders), "read")  # Landlock can list only what is named.
        if access.writes:
            at_roots = rights_at_roots(monorepos_around(workspace.root, visibility.home))
            rights |= {path: right for path, right in at_roots.items() if not workspace.holds(Path(path))}
            wanted = _writable(workspace, repositories, access.writes_git)
            # A guard on a link, which a command can make, must not show what the link leads to.
            rights |= {p: right for p, right in wanted.items() if right_at(p, rights) != "none"}
        rights |= dict.fromkeys(self._credentials.stores, "none")
        rights |= {path: "none" for path in visibility.masked if not workspace.holds(Path(path))}
        rights |= dict.fromkeys([self._own.spool, self._own.config_copies], "read")
        show(rights, visibility.skills)
        if workspace.hidden:
            show(rights, [str(r.top) for r in repositories[:1]])  # A subagent's worktree is in bosun's home.
        if access.store:
            rights[str(access.store)] = "write"
        if access.writes:
            rights |= dict.fromkeys([self._own.cache, *resolve_paths(settings.sandbox_write)], "write")
        else:
            show(rights, [self._own.cache, *resolve_paths(settings.sandbox_write)])
        show(rights, [*resolve_paths([*settings.sandbox_read, *settings.sandbox_sockets]), *access.opened])
        _open_approved(rights, access, workspace)
        substitutes = self._config_copies(rights, access)
        _apply_rules(rights, access)
        show(rights, visibility.own)
        if tmp:
            rights.pop("/tmp", None)  # It stood in for the folder that a back end puts there.
        overrides_owners = os.geteuid() == 0 and any(_is_foreign(folder) for folder in workspace.folders)
        has_network = settings.sandbox_network or access.needs_network
        return Profile(
            tuple(mounts_of(rights, homes)),
            tmp,
            has_network,
            self._links(rights, [path for path, _ in substitutes]),
            overrides_owners,
            substitutes=(*substitutes, *access.rules.substitutes(access.writes_git)),
        )

    def _sealed(self, workspace: Workspace) -> Profile:
        homes = self._visibility.home.folders
        closed = [*self._sockets, "/tmp", *homes, *map(str, (*workspace.folders, *workspace.hidden))]
        rights: dict[str, Right] = dict.fromkeys((path for path in closed if path != "/"), "none")
        show(rights, self._visibility.own)
        rights |= dict.fromkeys(self._credentials.stores, "none")
        return Profile(tuple(mounts_of(rights, homes)), None, False, self._links(rights, []), is_sealed=True)

    def _config_copies(self, rights: dict[str, Right], access: Access) -> list[tuple[str, str]]:
        """None stands in for a file that the user has opened, or that is being worked on."""
        copies: list[tuple[str, str]] = []
        for config in self._visibility.configs:
            is_denied = any(is_within(config.real, path) for path in access.rules.masked)
            if config.copy and right_at(config.real, rights) == "none" and not is_denied:
                copies.append((config.real, config.copy))
                if config.is_gits:  # Without mounts, no copy can stand in, and git needs its files.
                    rights[config.real] = "read"
        return copies

    def _links(self, rights: Mapping[str, Right], substituted: list[str]) -> tuple[tuple[str, str], ...]:
        """Those that a mask has taken away, and that lead to something visible."""
        there = [*substituted, *(path for path, right in rights.items() if right != "none")]
        return tuple(
            (link, text)
            for link, (text, real) in sorted(self._visibility.links.items())
            if right_at(link, rights) == "none"
            and (right_at(real, rights) != "none" or any(is_within(path, real) for path in there))
        )

    def _installations_in(self, trees: Iterable[Path]) -> list[str]:
        """A program on PATH needs what is beside its folder, as in .venv/bin or node_modules/.bin."""
        beside = map(os.path.dirname, self._visibility.programs)
        return [folder for folder in beside if any(folder.startswith(f"{tree}/") for tree in trees)]

    def _reads_the_machines_tmp(self, access: Access, workspace: Workspace) -> bool:
        """Users say "look at /tmp/error.log", and mean their own."""
        if workspace.holds(Path("/tmp")):
            return True
        paths = [p for p in access.reads if str(p).startswith("/tmp/") and not workspace.holds(p)]
        is_ours = any(os.path.lexists(self._own.tmp + str(path).removeprefix("/tmp")) for path in paths)
        return not access.writes and not is_ours and any(map(os.path.lexists, paths))


def _writable(workspace: Workspace, repositories: list[Repository], with_git: bool) -> dict[str, Right]:
    rights: dict[str, Right] = dict.fromkeys(map(str, workspace.folders), "write")
    guarded = [".git"] if with_git else [".git", *SETTINGS_FOLDERS]  # Git must be able to check those out.
    rights |= dict.fromkeys(
        resolve_paths(f"{folder}/{name}" for folder in workspace.folders for name in guarded), "read"
    )
    for repository in repositories:
        common = str(repository.common_dir)
        rights[common] = "write" if with_git else "read"
        if with_git:
            # A checkout that could change only part of the work tree would leave it in neither state.
            if not Path.home().is_relative_to(repository.top):
                rights[str(repository.top)] = "write"
                rights.setdefault(f"{repository.top}/.git", "read")
            inner = ("modules/*", "modules/*/*", "worktrees/*")
            folders = [common, *(path for one in inner for path in glob.glob(f"{glob.escape(common)}/{one}"))]
            rights |= dict.fromkeys(
                resolve_paths(f"{f}/{name}" for f in folders for name in _GIT_CONTROLS), "read"
            )
            # Git must not move the main checkout to another commit while its files cannot follow.
            if all(one.git_dir != repository.common_dir for one in repositories):
                rights |= dict.fromkeys(resolve_paths(f"{common}/{name}" for name in _CHECKOUT_STATE), "read")
    return rights


def _apply_rules(rights: dict[str, Right], access: Access) -> None:
    """A git that writes sees the tracked ones as they are, or it would commit a mask in their place."""
    rules = access.rules
    mask(rights, [path for path in rules.masked if not (access.writes_git and path in rules.tracked)])
    make_read_only(rights, rules.read_only)


def _open_approved(rights: dict[str, Right], access: Access, workspace: Workspace) -> None:
    show(rights, map(str, access.approved_reads))
    for path in access.approved_writes:
        # A file is replaced through its folder, so all that guards the way to it has to go.
        for guarded in [one for one, right in rights.items() if right != "write"]:
            if is_within(str(path), guarded) and workspace.holds(Path(guarded)):
                del rights[guarded]


def _is_foreign(folder: Path) -> bool:
    with contextlib.suppress(OSError):
        return folder.stat().st_uid != os.geteuid()
    return False
