"""What the brokers need of a command's sandbox, and how much of that this machine can give."""

import contextlib
import functools
import hashlib
import os
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path

import trio
from msgspec.structs import replace

from ...protocol.brokers import RESOLVER
from ...protocol.system import landlock, seccomp
from ..git.client import Git, Repository
from ..processes.environment import without_git_location
from ..processes.profile import Backend, Overlay, Profile, UnavailableError
from ..processes.table import ProcessTable
from ..settings.schema import Settings
from ..workspace.paths import Mirror, Workspace
from .folders import SandboxDirs
from .git_controls import KnownControls
from .network import PrivateNetwork
from .ports import Ports
from .repositories import Repositories
from .shims import Shims, install_shims
from .staged_hooks import StagedHooks


def judges_hosts(settings: Settings) -> bool:
    """Otherwise commands have the machine's network, or none."""
    return settings.sandbox_network and (settings.permission == "sandboxed" or bool(settings.network.deny))


class BrokerSupport:
    def __init__(
        self, own: SandboxDirs, env: Mapping[str, str], processes: ProcessTable, owner: ExitStack
    ) -> None:
        self._folder, self._project, self._env, self._processes = own.brokers, own.project, env, processes
        self.network = PrivateNetwork(env, processes, owner)
        self._ports: dict[tuple[Mirror, ...], Ports] = {(): Ports(self.network, processes, own.project)}
        self.repositories = Repositories(Git(processes, Path("/"), without_git_location(env)))
        self.controls = KnownControls()
        self.staged_hooks: dict[Path, StagedHooks] = {}
        self._installing = trio.Lock()
        self._shims: Shims | None = None

    def ports_for(self, workspace: Workspace) -> Ports:
        return self._ports.get(workspace.isolations, self._ports[()])

    def add_network(self, workspace: Workspace, owner: ExitStack) -> Ports:
        """An isolated subagent has a loopback of its own, until `owner` is closed."""
        ports = Ports(PrivateNetwork(self._env, self._processes, owner), self._processes, self._project)
        self._ports[workspace.isolations] = ports
        owner.callback(self._ports.pop, workspace.isolations)
        return ports

    @functools.cached_property
    def can_intercept(self) -> bool:
        return seccomp.is_available()

    @functools.cached_property
    def can_close_abstract_sockets(self) -> bool:
        return landlock.version() >= landlock.SCOPES_SINCE

    async def can_judge_hosts(self, backend: Backend) -> bool:
        if not backend.has_mounts:
            return landlock.version() >= landlock.TCP_SINCE and self.can_intercept
        try:
            await self.network.open()
        except (UnavailableError, OSError):
            return False
        return True

    async def shims(self, backend: Backend | None, workspace: Workspace) -> Shims | None:
        """Only mounts can put them in place."""
        if not (backend and backend.has_mounts):
            return None
        async with self._installing:
            if not (self._shims and os.path.isdir(self._shims.folder)):
                self._shims = await install_shims(
                    f"{self._folder}/shims", self._env, workspace, self._processes
                )
        return self._shims

    async def for_command(
        self,
        profile: Profile,
        backend: Backend,
        settings: Settings,
        workspace: Workspace,
        around: list[Repository],
    ) -> Profile:
        """`around` are the repositories that the workspace lies in."""
        overlays = list(profile.overlays)
        has_own_ports = bool(workspace.mirrors) and backend.has_mounts and self.can_intercept
        if (judges_hosts(settings) or (has_own_ports and profile.has_network)) and await self.can_judge_hosts(
            backend
        ):
            profile = replace(profile, has_network=False, is_brokered=True)
        if not backend.has_mounts:
            return profile
        profile = await self.repositories.guard(profile, workspace, around)
        if profile.is_brokered and os.path.isfile(settings_file := os.path.realpath("/etc/resolv.conf")):
            overlays.append(Overlay(self._resolver_settings(), settings_file))
        if shims := await self.shims(backend, workspace):
            overlays += shims.for_commands(profile)
        if profile.right_at(str(workspace.root)) == "write":
            overlays += [Overlay(str(one.copy), str(one.real), True) for one in self._stage_hooks(around)]
        return replace(profile, overlays=tuple(overlays))

    def _resolver_settings(self) -> str:
        if not os.path.exists(path := f"{self._folder}/resolv.conf"):
            os.makedirs(self._folder, mode=0o700, exist_ok=True)
            Path(path).write_text(f"nameserver {RESOLVER}\n", encoding="ascii")
        return path

    def _stage_hooks(self, repositories: list[Repository]) -> list[StagedHooks]:
        folders = {repository.common_dir / "hooks" for repository in repositories}
        for folder in folders:
            with contextlib.suppress(OSError):  # A mount needs something to lie on.
                folder.mkdir()
        found = sorted(folder for folder in folders if folder.is_dir() and not folder.is_symlink())
        for real in found:
            copy = Path(self._folder, "hooks", hashlib.sha256(bytes(real)).hexdigest()[:16])
            self.staged_hooks.setdefault(real, StagedHooks(real, copy)).refresh()
        return [self.staged_hooks[real] for real in found]
