"""Planning a sandbox profile from the settings, the disk and what a call needs. It creates nothing."""

import contextlib
import os
import stat
import sys
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from ...protocol import __file__ as protocol_file
from ..git.client import Repository, find_repository
from ..processes.profile import Access, Mount, Profile, Right, is_within, right_at
from ..settings.project import SETTINGS_FOLDERS
from ..settings.schema import Settings
from ..workspace.credentials import Credentials
from ..workspace.paths import Workspace
from .folders import SandboxDirs

# A read-only mount does not stop a connection to a socket, and most of these lead to a way out.
_SOCKET_PLACES = (
    "/run", "/var/run", "/var/lib/lxd", "/var/lib/incus", "/var/snap/lxd/common", "/mnt/wslg", "/mnt/wsl",
    "~/.docker/run", "~/.docker/desktop", "~/.colima", "~/.lima", "~/.orbstack", "~/.rd", "~/.1password",
)  # fmt: skip
_SOCKET_VARIABLES = ("XDG_RUNTIME_DIR", "SSH_AUTH_SOCK", "TMUX_TMPDIR")


class ProfilePlanner:
    def __init__(self, env: Mapping[str, str], credentials: Credentials, own: SandboxDirs) -> None:
        self._credentials, self._own = credentials, own
        sockets = [
            *_SOCKET_PLACES,
            *(env[name] for name in _SOCKET_VARIABLES if os.path.isabs(env.get(name, ""))),
        ]
        self._sockets = [
            path for path in set(resolve_paths(sockets)) if not is_within(path, "/tmp") and path != "/"
        ]
        programs = list(filter(os.path.isabs, env.get("PATH", "").split(os.pathsep)))
        ours = [sys.prefix, sys.base_prefix, str(Path(protocol_file).parents[1])]
        self._needed = [path for path in resolve_paths(["~", *ours, *programs]) if path not in ("/", "/tmp")]
        self._links = tuple(
            (folder, target)
            for folder in dict.fromkeys(programs)
            if folder.startswith("/run/") and (target := os.path.realpath(folder)) != folder
        )

    def plan(self, access: Access, settings: Settings, workspace: Workspace) -> Profile:
        if access.is_sealed:
            return self._sealed(workspace)
        tmp = None if self._reads_the_machines_tmp(access, workspace) else self._own.tmp
        repositories = list(filter(None, map(find_repository, workspace.folders)))
        rights: dict[str, Right] = dict.fromkeys([*self._sockets, *(["/tmp"] if tmp else [])], "none")
        # Under the private /tmp it would be an empty, writable folder around the real .git.
        _show(rights, [str(repository.main_checkout) for repository in repositories])
        rights |= dict.fromkeys(map(str, workspace.hidden), "none")
        work = [str(path) for r in repositories for path in (r.top, r.common_dir)]
        work += self._installations_in(workspace.hidden)
        _show(
            rights, [*self._needed, os.path.realpath("/etc/resolv.conf"), *work, *map(str, workspace.folders)]
        )
        if access.writes:
            rights |= _writable(workspace, repositories)
        rights |= dict.fromkeys([*self._credentials.stores, *map(str, access.masked)], "none")
        rights[self._own.spool] = "read"
        _show(rights, map(str, self._credentials.shown))
        if workspace.hidden:
            _show(rights, [str(r.top) for r in repositories[:1]])  # A subagent's worktree is in bosun's home.
        if access.store:
            rights[str(access.store)] = "write"
        if access.writes:
            rights |= dict.fromkeys([self._own.cache, *resolve_paths(settings.sandbox_write)], "write")
        else:
            _show(rights, [self._own.cache, *resolve_paths(settings.sandbox_write)])
        _show(rights, resolve_paths([*settings.sandbox_read, *settings.sandbox_sockets]))
        _open_approved(rights, access, workspace)
        if tmp:
            rights.pop("/tmp", None)  # It stood in for the folder that a back end puts there.
        overrides_owners = os.geteuid() == 0 and any(_is_foreign(folder) for folder in workspace.folders)
        has_network = settings.sandbox_network or access.needs_network
        return Profile(tuple(_mounts(rights)), tmp, has_network, self._links, overrides_owners)

    def _sealed(self, workspace: Workspace) -> Profile:
        closed = [*self._sockets, "/tmp", *map(str, (*workspace.folders, *workspace.hidden))]
        rights: dict[str, Right] = dict.fromkeys((path for path in closed if path != "/"), "none")
        _show(rights, self._needed)
        rights |= dict.fromkeys(self._credentials.stores, "none")
        return Profile(tuple(_mounts(rights)), None, has_network=False, is_sealed=True)

    def _installations_in(self, trees: Iterable[Path]) -> list[str]:
        """A program on PATH needs what is beside its folder, as in .venv/bin or node_modules/.bin."""
        beside = map(os.path.dirname, self._needed)
        return [folder for folder in beside if any(folder.startswith(f"{tree}/") for tree in trees)]

    def _reads_the_machines_tmp(self, access: Access, workspace: Workspace) -> bool:
        """Users say "look at /tmp/error.log", and mean their own."""
        if workspace.holds(Path("/tmp")):
            return True
        paths = [p for p in access.reads if str(p).startswith("/tmp/") and not workspace.holds(p)]
        is_ours = any(os.path.lexists(self._own.tmp + str(path).removeprefix("/tmp")) for path in paths)
        return not access.writes and not is_ours and any(map(os.path.lexists, paths))


def resolve_paths(names: Iterable[str]) -> list[str]:
    return [os.path.realpath(os.path.expanduser(name)) for name in names]


def _writable(workspace: Workspace, repositories: list[Repository]) -> dict[str, Right]:
    rights: dict[str, Right] = dict.fromkeys(map(str, workspace.folders), "write")
    guarded = (f"{folder}/{name}" for folder in workspace.folders for name in (".git", *SETTINGS_FOLDERS))
    rights |= dict.fromkeys(resolve_paths(guarded), "read")
    return rights | {str(repository.common_dir): "read" for repository in repositories}


def _show(rights: dict[str, Right], paths: Iterable[str]) -> None:
    for path in paths:
        if right_at(path, rights) == "none":
            rights[path] = "read"


def _open_approved(rights: dict[str, Right], access: Access, workspace: Workspace) -> None:
    _show(rights, map(str, access.approved_reads))
    for path in access.approved_writes:
        # A file is replaced through its folder, so all that guards the way to it has to go.
        for guarded in [one for one, right in rights.items() if right != "write"]:
            if is_within(str(path), guarded) and workspace.holds(Path(guarded)):
                del rights[guarded]


def _mounts(rights: Mapping[str, Right]) -> Iterator[Mount]:
    for path, right in sorted(rights.items()):
        with contextlib.suppress(OSError):
            status = os.stat(path)
            is_mask_in_a_mask = right == "none" and right_at(os.path.dirname(path), rights) == "none"
            if not is_mask_in_a_mask:
                yield Mount(path, right, stat.S_ISDIR(status.st_mode), status.st_ino)


def _is_foreign(folder: Path) -> bool:
    with contextlib.suppress(OSError):
        return folder.stat().st_uid != os.geteuid()
    return False
