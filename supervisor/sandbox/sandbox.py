"""A session's sandbox.

Nothing is probed, created or imported until a worker needs it, which is after the first request.
"""

import functools
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import trio
from msgspec.structs import replace

from ..errors import ToolError
from ..git.client import Git
from ..processes.environment import without_git_location
from ..processes.profile import Access, Backend, Launch, Profile, UnavailableError
from ..processes.table import ProcessTable
from ..settings.schema import Settings
from ..workspace.credentials import Credentials
from ..workspace.paths import Mirror, Workspace
from ..workspace.scratch import TMP, Scratch
from .brokered import BrokerSupport
from .folders import SandboxDirs
from .network import PrivateNetwork
from .ports import Ports
from .probe import choose_backend
from .repositories import without_a_broker

if TYPE_CHECKING:
    from .layers import Layers
    from .planner import ProfilePlanner
    from .visibility import Visibility

_SOCKET_VARIABLES = ("SSH_AUTH_SOCK", "DBUS_SESSION_BUS_ADDRESS", "GPG_AGENT_INFO", "XDG_RUNTIME_DIR", "TMUX")


class Sandbox:
    def __init__(
        self, env: Mapping[str, str], credentials: Credentials, own: SandboxDirs, processes: ProcessTable
    ) -> None:
        self._env, self._credentials, self._own, self._processes = env, credentials, own, processes
        self._probing = trio.Lock()
        self._resources = ExitStack()
        self._is_probed = False
        self._backend: Backend | None = None
        self._has_warned = False
        self._layers: dict[tuple[Mirror, ...], Layers] = {}
        self._worktrees: dict[tuple[Mirror, ...], ExitStack] = {(): self._resources}
        self.shortfall = ""
        self.brokers = BrokerSupport(own, env, processes, self._resources)

    @property
    def name(self) -> str:
        """Nothing, until it has been probed."""
        return self._backend.name if self._backend else ("off" if self._is_probed else "")

    async def backend(self, settings: Settings, workspace: Workspace) -> Backend | None:
        """None if the sandbox is off, or if nothing works here."""
        if settings.sandbox == "off":
            return None
        await self.visibility.look(workspace)
        if not self._is_probed:
            await self._probe(settings, workspace)
        return self._backend

    async def profile(self, access: Access, settings: Settings, workspace: Workspace) -> Profile | None:
        backend, network = await self.backend(settings, workspace), self.brokers.ports_for(workspace).network
        layers = None if access.is_sealed else await self._dependencies(workspace, backend, network)
        if not backend:
            return None
        inode = self._own.session_tmp.ensure()
        profile = self._planner.plan(access, settings, workspace, layers)
        root = str(workspace.root)
        is_shown = any(mount.path == root and mount.right != "none" for mount in profile.mounts)
        profile = replace(profile, tmp_inode=inode, required=root * is_shown)
        if access.is_command:
            around = self.visibility.repositories(workspace)
            if access.writes and not backend.has_mounts:
                profile = without_a_broker(profile, workspace, around, is_all_git=access.is_all_git)
            profile = await self.brokers.for_command(profile, backend, settings, workspace, around)
        mounts = layers.namespace if layers else None
        if not backend.has_mounts or profile.is_sealed or (profile.has_network and mounts is None):
            return profile
        try:
            await network.open()
        except UnavailableError as error:
            raise ToolError(f"The sandbox cannot close the network: {error}.") from None
        return replace(
            profile, entrance=network.entrance(with_network=not profile.has_network, mounts=mounts)
        )

    @contextmanager
    def isolating(self, workspace: Workspace) -> Iterator[Ports]:
        """For as long as an isolated subagent has workers. Someone must serve its ports."""
        with ExitStack() as owner:
            self._worktrees[workspace.isolations] = owner
            owner.callback(self._worktrees.pop, workspace.isolations)
            owner.callback(self._layers.pop, workspace.isolations, None)
            yield self.brokers.add_network(workspace, owner)

    async def _dependencies(
        self, workspace: Workspace, backend: Backend | None, network: PrivateNetwork
    ) -> "Layers | None":
        """Gives a worktree its parent's. Without mounts they are copied, and there is nothing to plan."""
        if not (workspace.mirrors and workspace.isolations in self._worktrees):
            return None
        from .layers import Layers

        if (key := workspace.isolations) not in self._layers:
            git = Git(self._processes, workspace.root, without_git_location(self._env))
            self._layers[key] = Layers(workspace.mirrors, git, self._worktrees[key])
        has_mounts = bool(backend and backend.has_mounts)
        await self._layers[key].update(network if has_mounts else None)
        return self._layers[key] if has_mounts else None

    async def scratch(self, settings: Settings, workspace: Workspace) -> Scratch | None:
        """None if commands have no /tmp but the machine's."""
        if workspace.holds(TMP) or not (backend := await self.backend(settings, workspace)):
            return None

        @functools.cache  # Few calls name /tmp.
        def mounted() -> list[Path]:
            profile = self._planner.plan(Access(writes=True), settings, workspace)
            return [Path(mount.path) for mount in profile.mounts]

        return Scratch(Path(os.path.realpath(self._own.tmp)), backend.has_mounts, mounted)

    def launch(self, profile: Profile | None) -> Launch:
        return self._backend.launch(profile) if profile and self._backend else Launch()

    def environment(
        self, env: Mapping[str, str], profile: Profile | None, settings: Settings
    ) -> Mapping[str, str]:
        """What a command finds of this environment under this profile."""
        if not (profile and self._backend):
            return env
        opened = settings.sandbox_sockets
        env = {
            name: value
            for name, value in env.items()
            if name not in _SOCKET_VARIABLES or any(socket in value for socket in opened)
        }
        tmp = "/tmp" if self._backend.has_mounts else profile.tmp or "/tmp"
        if not self._backend.has_mounts:
            from .caches import config_variables

            copies = {overlay.source for overlay in profile.overlays}
            env |= config_variables(one for one in self.visibility.configs if one.copy in copies)
            if any(one.is_gits and one.copy in copies for one in self.visibility.configs):
                env |= self.visibility.git_variables
        env |= self._cache_variables
        if self._backend.has_mounts and (store := self.visibility.pnpm_store):
            env |= store.variables(profile)
        return dict(profile.variables) | env | {"TMPDIR": tmp}

    def take_warning(self, settings: Settings) -> str | None:
        """Once, if less is enforced than was asked for."""
        if self._has_warned or not self.shortfall or settings.sandbox == "off":
            return None
        self._has_warned = True
        is_unconfined = self._backend is None and settings.sandbox == "auto"
        return ("Commands run without a sandbox. " if is_unconfined else "") + self.shortfall

    @functools.cached_property
    def browser_folder(self) -> Path:
        """For its throwaway profiles. Commands cannot see it."""
        os.makedirs(self._own.browser, mode=0o700, exist_ok=True)
        self._resources.callback(shutil.rmtree, self._own.browser, ignore_errors=True)
        return Path(self._own.browser)

    def close(self) -> None:
        self._resources.close()

    @functools.cached_property
    def visibility(self) -> "Visibility":
        from .visibility import Visibility

        return Visibility(self._env, self._credentials, self._own)

    @functools.cached_property
    def _cache_variables(self) -> dict[str, str]:
        from .caches import cache_variables

        return cache_variables(self._env, self._own.cache, self.visibility.home)

    @functools.cached_property
    def _planner(self) -> "ProfilePlanner":
        from .planner import ProfilePlanner

        return ProfilePlanner(self._env, self._credentials, self._own, self.visibility)

    async def _probe(self, settings: Settings, workspace: Workspace) -> None:
        from .caches import link_cargo_config

        async with self._probing:
            if not self._is_probed:
                self._own.create()
                link_cargo_config(self._own.cache, self.visibility.configs)
                self._resources.callback(self._own.tidy)
                self._resources.callback(shutil.rmtree, self._own.brokers, ignore_errors=True)
                profile = self._planner.plan(Access(writes=True), settings, workspace)
                choice = await choose_backend(
                    profile, self._env, self._processes, self._own.empty_file, self.brokers.network
                )
                self._backend, self.shortfall, self._is_probed = choice.backend, choice.shortfall, True
