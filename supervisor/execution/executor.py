"""The executor: where one agent's commands and file operations run."""

import copy
from collections.abc import Mapping
from pathlib import Path
from typing import TypeVar

import trio

from ...protocol.jobs import FilesJob, Report
from ..checkpoints.recorder import Checkpoints
from ..permissions.gate import Gate
from ..processes.pool import WorkerPool
from ..processes.profile import Access, Backend, Profile
from ..processes.table import ProcessTable
from ..processes.worker import WorkerError
from ..sandbox.ports import Ports
from ..settings.config import Config
from ..settings.schema import Settings
from ..workspace.paths import Workspace, with_folder
from .background import BackgroundJobs

FILE_JOB_S = 60

R = TypeVar("R", bound=Report)


class Executor:
    def __init__(
        self,
        config: Config,
        workspace: Workspace,
        gate: Gate,
        workers: WorkerPool,
        checkpoints: Checkpoints,
        background: BackgroundJobs,
        nursery: trio.Nursery,
        parent: "Executor | None" = None,
    ) -> None:
        self.config, self._workspace, self._parent = config, workspace, parent
        self.sandbox, self.git, self._credentials = gate.sandbox, gate.git, gate.credentials
        self._variables, self._outside_variables = gate.variables, gate.outside_variables
        self.workers, self.checkpoints, self.background = workers, checkpoints, background
        self.nursery = nursery  # For work that lasts as long as the agent.

    @property
    def workspace(self) -> Workspace:
        return self._workspace

    @property
    def settings(self) -> Settings:
        return self.config.settings

    @property
    def env(self) -> Mapping[str, str]:
        """For the programs that bosun runs: without API keys."""
        return self.git.env

    @property
    def command_env(self) -> Mapping[str, str]:
        return {**self.env, **self._variables}

    async def withheld_under(self, profile: Profile | None) -> list[str]:
        """The variables that a command loses by leaving the sandbox: through them, the model would too."""
        names = sorted(name for name, _ in self._variables.items() - self._outside_variables.items())
        return names if names and not profile and await self.backend() else []

    async def command_env_under(self, profile: Profile | None) -> Mapping[str, str]:
        env = (
            {**self.env, **self._outside_variables}
            if await self.withheld_under(profile)
            else self.command_env
        )
        return self.sandbox.environment(env, profile, self.settings)

    @property
    def processes(self) -> ProcessTable:
        return self.git.processes

    @property
    def ports(self) -> Ports:
        return self.sandbox.brokers.ports_for(self.workspace)

    @property
    def outside(self) -> "Executor":
        """The nearest that works in the user's own folders, which are the ones that undo covers."""
        return self._parent.outside if self._parent and self.workspace.isolations else self

    def add_directory(self, name: str) -> None:
        self._workspace = with_folder(self._workspace, name, self._credentials)

    def local_folder(self, folder: Path | None) -> Path:
        """A folder with settings, or its copy in the worktree that this works in. None is the project's."""
        files = self.config.files
        depth = len(files.folder.relative_to(folder or files.project.folder).parts)
        return (self.workspace.root, *self.workspace.root.parents)[depth]

    async def backend(self) -> Backend | None:
        return await self.sandbox.backend(self.settings, self.workspace)

    async def profile(self, access: Access) -> Profile | None:
        """None if there is no sandbox."""
        return await self.sandbox.profile(access, self.settings, self.workspace)

    async def ask_file_worker(self, job: FilesJob, expected: type[R], profile: Profile | None) -> R:
        async with self.workers.lease("files", profile) as worker:
            with trio.move_on_after(FILE_JOB_S):
                await worker.send(job)
                return await worker.receive(expected)
            raise WorkerError("files", f"gave no answer in {FILE_JOB_S} s")

    def moved_to(self, nursery: trio.Nursery) -> "Executor":
        """With workers of its own, for work that must go on while this one's are being ended."""
        other = copy.copy(self)
        other.workers = WorkerPool(nursery, self.processes, self.env, self.sandbox.launch)
        other.nursery = nursery
        return other
