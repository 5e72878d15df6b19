"""Reviewing git's hooks and settings after a command that the sandbox cannot keep out of `.git`."""

import contextlib
import os
from pathlib import Path

import trio

from ...errors import ToolError, describe
from ...git.client import find_repository
from ...processes.profile import Profile, is_within
from ...processes.worker import Worker
from ...sandbox.git_controls import Controls, read_controls, with_inner_git_dirs
from .installing import review_controls
from .prompts import Prompts

_REVIEW_EVERY_S = 2  # For a background job.
_LAST_REVIEW_S = 5


class ControlsWatch:
    """One command's, from before it starts until its last process has ended."""

    def __init__(self, prompts: Prompts, profile: Profile, worker: Worker) -> None:
        self._prompts, self._profile, self._worker = prompts, profile, worker
        self._executor = prompts.call.executor
        self._known = self._executor.sandbox.brokers.controls
        self._following = trio.CancelScope()

    async def begin(self) -> None:
        known, git_dirs = self._known, await self._git_dirs()
        if not known.commands:  # Then any change since the last one is the user's.
            known.by_git_dir, known.workspaces = {}, set()
        if (folders := self._executor.workspace.folders) not in known.workspaces:
            known.by_git_dir = {one: read_controls(one) for one in git_dirs} | known.by_git_dir
            known.workspaces.add(folders)
        known.commands.add(self)
        self._executor.nursery.start_soon(self._follow)

    async def conclude(self) -> None:
        """When the call has its result."""
        await self._review(asks=True)
        if not self._is_in_background:
            self._known.commands.discard(self)
            self._following.cancel()

    @property
    def _is_in_background(self) -> bool:
        return any(job.worker is self._worker for job in self._executor.background.running)

    async def _follow(self) -> None:
        try:
            with self._following, contextlib.suppress(ToolError):
                while True:
                    with trio.move_on_after(_REVIEW_EVERY_S):
                        await self._worker.watch()
                    if self._is_in_background:
                        await self._review(asks=True)
        finally:
            if self in self._known.commands:  # It was interrupted, or was a background job.
                await self._worker.end()
                with (
                    trio.move_on_after(_LAST_REVIEW_S, shield=True),
                    contextlib.suppress(trio.BrokenResourceError),
                ):
                    await self._review(asks=False)
                self._known.commands.discard(self)

    async def _review(self, *, asks: bool) -> None:
        async with self._known.lock:
            for git_dir in await self._git_dirs():
                known = self._known.by_git_dir.setdefault(git_dir, Controls({}, {}))
                try:
                    await review_controls(self._prompts, git_dir, known, asks=asks)
                except OSError as error:
                    await self._prompts.report(
                        f"Git's hooks and settings could not be reviewed. {describe(error)}"
                    )

    async def _git_dirs(self) -> list[Path]:
        """Those that git would use in the workspace, and that the command can write to."""
        sandbox, workspace, profile = self._executor.sandbox, self._executor.workspace, self._profile
        tops = [
            *workspace.folders,
            *(one.parent for one in await sandbox.brokers.repositories.markers(workspace)),
        ]
        used = [repository.git_dir for top in tops if (repository := find_repository(top))]
        temporary = [os.path.realpath(one) for one in ("/tmp", "/dev/shm", profile.tmp) if one]
        return [
            one
            for one in with_inner_git_dirs(used)
            if profile.right_at(str(one)) == "write"
            or workspace.holds(one)
            or any(is_within(str(one), folder) for folder in temporary)
        ]
