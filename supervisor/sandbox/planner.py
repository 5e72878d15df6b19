"""Planning a sandbox profile from the settings, the disk and what a call needs. It creates nothing."""

import contextlib
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from ..git.client import Repository
from ..processes.profile import Access, Overlay, Profile, Right, is_within, right_at
from ..settings.project import SETTINGS_FOLDERS
from ..settings.schema import Settings
from ..workspace.credentials import Credentials
from ..workspace.paths import Workspace
from .folders import SandboxDirs
from .monorepo import monorepos_around, rights_at_roots
from .parents_path import lead_to_worktree
from .rights import make_read_only, mask, mounts_of, resolve_paths, show
from .sockets import socket_places
from .visibility import Visibility

if TYPE_CHECKING:
    from .layers import Layers


class ProfilePlanner:
    def __init__(
        self, env: Mapping[str, str], credentials: Credentials, own: SandboxDirs, visibility: Visibility
    ) -> None:
        self._credentials, self._own, self._visibility = credentials, own, visibility
        self._sockets = socket_places(env)

    def plan(
        self, access: Access, settings: Settings, workspace: Workspace, layers: "Layers | None" = None
    ) -> Profile:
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
            _make_writable(rights, workspace, repositories)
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
        copies = self._config_copies(rights, access)
        if access.is_command and visibility.pnpm_store:
            copies += visibility.pnpm_store.overlays(rights, writes=access.writes)
        mask(rights, access.rules.masked)
        make_read_only(rights, access.rules.read_only)
        show(rights, visibility.own)
        if tmp:
            rights.pop("/tmp", None)  # It stood in for the folder that a back end puts there.
        overrides_owners = os.geteuid() == 0 and any(_is_foreign(folder) for folder in workspace.folders)
        links, substituted = [], [copy.path for copy in copies]
        if layers and access.is_command:
            rights |= {path: right_at(path, rights) for path in work}
            links = lead_to_worktree(rights, workspace, [*visibility.own, *substituted], layers.ignored)
        taken = tuple(f"{link}/" for link, _ in links)
        links += (one for one in self._links(rights, substituted) if not f"{one[0]}/".startswith(taken))
        mounts = [*mounts_of(rights, homes), *(layers.ruled(access.rules) if layers else ())]
        has_network = settings.sandbox_network or access.needs_network
        return Profile(
            tuple(sorted(mounts, key=lambda mount: mount.path)),
            tmp,
            has_network,
            tuple(links),
            overrides_owners,
            overlays=(*copies, *access.rules.for_any_git, *access.rules.for_reading_git),
            variables=tuple(layers.variables.items()) if layers else (),
        )

    def _sealed(self, workspace: Workspace) -> Profile:
        homes = self._visibility.home.folders
        closed = [*self._sockets, "/tmp", *homes, *map(str, (*workspace.folders, *workspace.hidden))]
        rights: dict[str, Right] = dict.fromkeys((path for path in closed if path != "/"), "none")
        show(rights, self._visibility.own)
        rights |= dict.fromkeys(self._credentials.stores, "none")
        return Profile(tuple(mounts_of(rights, homes)), None, False, self._links(rights, []), is_sealed=True)

    def _config_copies(self, rights: dict[str, Right], access: Access) -> list[Overlay]:
        """None stands in for a file that the user has opened, or that is being worked on."""
        copies: list[Overlay] = []
        for config in self._visibility.configs:
            is_denied = any(is_within(config.real, path) for path in access.rules.masked)
            if config.copy and right_at(config.real, rights) == "none" and not is_denied:
                copies.append(Overlay(config.copy, config.real))
                if config.is_gits and not access.is_command:  # Without mounts, only commands get the copy.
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
        paths = [p for p in access.reads if p.is_relative_to("/tmp") and not workspace.holds(p)]
        is_ours = any(os.path.lexists(self._own.tmp + str(path).removeprefix("/tmp")) for path in paths)
        return not access.writes and not is_ours and any(map(os.path.lexists, paths))


def _make_writable(rights: dict[str, Right], workspace: Workspace, repositories: list[Repository]) -> None:
    rights |= dict.fromkeys(map(str, workspace.folders), "write")
    # A command can make one of these a link, which must not show what it leads to.
    guarded = (f"{folder}/{name}" for folder in workspace.folders for name in (".git", *SETTINGS_FOLDERS))
    make_read_only(rights, [*resolve_paths(guarded), *(str(one.common_dir) for one in repositories)])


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
