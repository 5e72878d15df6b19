"""The base branch of a landing: taking turns on it, and moving it forward with its checkout."""

import contextlib
import time
from collections.abc import AsyncIterator
from pathlib import Path

import msgspec
import trio

from ....protocol.checkpoints import Origin
from ....protocol.interaction import Info
from ....protocol.system.atomic import try_lock
from ....protocol.text import valid_text
from ...agent.state import Agent
from ...checkpoints.recorder import Checkpoints, Site
from ...errors import UserError, plain_nursery
from ...frontend import Emit
from ...git.client import find_repository
from ...git.interruption import uninterrupted
from ...git.plumbing import Plumbing
from ...processes.pool import WorkerPool
from ...sandbox.folders import hold_project
from ...settings.schema import Settings
from ...storage.folder_identity import project_name
from ...workspace.paths import Workspace
from ...worktrees.checkout import Installer, checking_out, files_to_change, recover
from ...worktrees.cleanup import plumbing_in
from ...worktrees.merging import Merge

_UNDER_WAY = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD")
_REBASING = ("rebase-*/head-name", "worktrees/*/rebase-*/head-name")


class _Site(msgspec.Struct, frozen=True):
    settings: Settings
    workspace: Workspace


class Base(msgspec.Struct, frozen=True):
    branch: str
    git: Plumbing  # Of any checkout.

    @property
    def ref(self) -> str:
        return f"refs/heads/{self.branch}"

    async def tip(self) -> str:
        return await self.git.text("rev-parse", "--verify", self.ref)

    async def checkout(self) -> Plumbing | None:
        """It is looked up each time, since the user may switch branches while the checks run."""
        listing = await self.git.text("for-each-ref", "--format=%(worktreepath)", self.ref)
        top = Path(listing).resolve()
        repository = find_repository(top) if listing else None
        return await plumbing_in(self.git, top) if repository and repository.top == top else None

    @contextlib.asynccontextmanager
    async def in_turn(self, locks: Path, emit: Emit) -> AsyncIterator[None]:
        locks.mkdir(mode=0o700, parents=True, exist_ok=True)
        with (locks / f"{project_name(Path(self.branch))}.lock").open("ab") as lock:
            if not try_lock(lock):
                await emit(Info(f"Waiting for another landing on {self.branch}."))
            while not try_lock(lock):  # noqa: ASYNC110
                await trio.sleep(0.05)
            yield

    async def require_room(self, old: str, new: str) -> None:
        """Raises if the user's own unfinished work is in the way."""
        common_dir = self.git.repository.common_dir
        names = (file.read_bytes().strip() for pattern in _REBASING for file in common_dir.glob(pattern))
        if self.ref.encode() in names:
            raise UserError(f"{self.branch} is being rebased. Finish or abort that first.")
        if checkout := await self.checkout():
            if any([await checkout.find(name) for name in _UNDER_WAY]):
                where = valid_text(str(checkout.repository.top))
                raise UserError(f"A merge, cherry-pick or revert is under way in {where}. Finish that first.")
            await files_to_change(checkout, old, new)

    async def advance(self, agent: Agent, old: str, new: str, subject: str, install: Installer) -> Path:
        """As one step for undo. Gives the folder in which that undoes it."""
        await self.require_room(old, new)
        checkout, now = await self.checkout(), time.time()
        origin = Origin("command", subject, agent.conversation.session_id, now, now, subject)
        move = ("update-ref", "-m", f"bosun: {subject}", self.ref, new, old)
        async with _checkpoints_of(top := self._top(checkout), agent) as (checkpoints, site):
            async with checkpoints.recording(site, origin, ()):
                if checkout:
                    async with checking_out(checkout, old, Merge(new), install):
                        await checkout.run(*move)
                else:
                    async with uninterrupted():
                        await self.git.run(*move)
            await checkpoints.settle()
        return top

    async def recover(self, agent: Agent, install: Installer, *, may_have_moved: bool) -> None:
        """After a kill in `advance`. Its checkpoint is closed before the user's git rewrites the index."""
        if checkout := await self.checkout():
            await recover(checkout, install)
        if may_have_moved:
            async with _checkpoints_of(self._top(checkout), agent) as (checkpoints, site):
                await checkpoints.browse(site)

    def _top(self, checkout: Plumbing | None) -> Path:
        return checkout.repository.top if checkout else self.git.repository.main_checkout


@contextlib.asynccontextmanager
async def _checkpoints_of(top: Path, agent: Agent) -> AsyncIterator[tuple[Checkpoints, Site]]:
    """That folder need not be the session's."""
    executor, home = agent.executor, agent.config.home
    if top == agent.workspace.root:
        yield executor.checkpoints, executor
        return
    with hold_project(home, top):
        async with plain_nursery() as nursery:
            workers = WorkerPool(nursery, executor.processes, executor.env, executor.sandbox.launch)
            checkpoints = Checkpoints(
                home, top, agent.permissions.gate, workers, nursery, agent.frontend.emit
            )
            yield checkpoints, _Site(agent.settings, Workspace(top))
            nursery.cancel_scope.cancel()
