"""Applying a subagent's branch to the working tree: all of its changes, or none."""

import os
import shutil
from pathlib import Path

import msgspec

from ...protocol.events import Diff
from ...protocol.jobs import Changed, Install
from ...protocol.text import counted, listed, one_line, valid_text
from ..errors import InvalidCallError, ToolError, UserError, did_you_mean
from ..git.changes import Changes, between, named
from ..git.client import Git
from ..git.plumbing import BRANCH_PREFIX, GitError, Plumbing, plumbing_for
from ..permissions.types import Effects
from ..tools.base import Result, Tool, ToolContext
from ..tools.builtin.edit import check_fence
from ..workspace.credentials import Credentials
from ..workspace.paths import Paths
from ..worktrees.branches import branches, start_of
from ..worktrees.snapshots import START, snapshot_of_users_tree

_MAX_SHOWN = 40


class ResolvedApplyBranch(Tool, frozen=True):
    """An `apply_branch` call whose files are known, so that the gate can judge them as it does any edit."""

    branch: str
    git: Plumbing
    changes: Changes
    removed: list[str]

    def own_name(self) -> str:
        return "apply_branch"

    def as_input(self) -> dict[str, str]:
        return {"branch": self.branch}

    def effects(self, paths: Paths) -> Effects:
        touched = tuple(paths.entry(str(self._top / name)) for name in self._names)
        gone = {self._top / name for name in self.removed}
        effects = Effects(
            writes=tuple(path for path in touched if path not in gone),
            removes=tuple(path for path in touched if path in gone),
        )
        check_fence(effects, paths)
        return effects

    async def preview(self, call: ToolContext) -> tuple[Diff, ...]:
        diffs: list[Diff] = []
        for number, file in enumerate(self.changes.files):
            hunks = await self.changes.hunks(file) if number < _MAX_SHOWN else ""
            path = call.workspace.show(self._top / file.path)
            diffs.append(Diff(call.id, path, file.added, file.removed, hunks))
        return tuple(diffs)

    async def run(self, call: ToolContext) -> Result:
        stage = call.journal.new_spool_path().with_suffix("")
        try:
            diffs = await self.preview(call)
            if not (names := await self._stage(stage, call.permissions.gate.credentials)):
                return Result(f"The changes of {self.branch} are already in these files.")
            top, old, new = map(os.fsencode, (self._top, stage / "old", stage / "new"))
            job = Install(top, old, new, tuple(map(os.fsencode, names)), workspace=call.workspace_root)
            await call.ask_file_worker(job, Changed)
        except UserError as error:
            raise ToolError(f"Nothing was changed. {error}") from None
        finally:
            shutil.rmtree(stage, ignore_errors=True)
        for diff in diffs:
            await call.conversation.publish(diff)
        files = self.changes.files
        return Result(f"Applied {self.branch} to {counted(len(files), 'file')}: {named(files, _MAX_SHOWN)}.")

    @classmethod
    def tool_name(cls) -> str:
        return "apply_branch"

    @property
    def _top(self) -> Path:
        return self.git.repository.top

    @property
    def _names(self) -> list[str]:
        return [path for file in self.changes.files for path in file.paths]

    async def _stage(self, stage: Path, credentials: Credentials) -> list[str]:
        """Check out the files that are to change, as they are now and as merged. Gives their names."""
        git, (base, tip) = self.git, self.changes.span
        ours = (await snapshot_of_users_tree(git, credentials)).tree
        merged = tip if ours == await git.find(f"{base}^{{tree}}") else await self._merged(ours)
        fields = await git.names("diff-tree", "-r", "-z", "--name-status", ours, merged)
        statuses = dict(zip(fields[1::2], fields[::2], strict=True))
        if moved := statuses.keys() - set(self._names):
            raise self._conflict(sorted(moved))  # The gate has not seen these names.
        stage.mkdir(parents=True)
        for side, tree, absent in (("old", ours, "A"), ("new", merged, "D")):
            await git.run("read-tree", tree, index=(index := stage / f"{side}.index"))
            present = (name for name, status in statuses.items() if status != absent)
            await git.feed(present, "checkout-index", f"--prefix={stage / side}/", index=index)
        return list(statuses)

    async def _merged(self, ours: str) -> str:
        base, tip = self.changes.span
        commit = await self.git.commit(ours, base, START)
        try:
            return (await self.git.names("merge-tree", "--write-tree", "-z", "--name-only", commit, tip))[0]
        except GitError as error:
            if error.code == 1:
                raise self._conflict(os.fsdecode(error.output).partition("\0\0")[0].split("\0")[1:]) from None
            raise ToolError(
                f"Nothing was changed. Merging with files that have changed since needs git 2.38. {error}"
            ) from None

    def _conflict(self, names: list[str]) -> ToolError:
        return ToolError(
            valid_text(
                f"Nothing was changed: {self.branch} conflicts with changes made here since, in "
                f"{listed(list(map(one_line, names)), 20)}. "
                f"`git diff {self.changes.span[0][:12]} {self.branch}` shows its side."
            )
        )


async def resolve_branch(name: str, client: Git) -> ResolvedApplyBranch:
    branch = BRANCH_PREFIX + name.strip().removeprefix(BRANCH_PREFIX)
    try:
        git = await plumbing_for(client)
        if branch not in (known := await branches(git)):
            hint = did_you_mean(branch, known) or (f" There are: {listed(list(known), 10)}." if known else "")
            raise InvalidCallError(f"No helper has left a branch called {name}.{hint}")
        tip = await git.text("rev-parse", f"refs/heads/{branch}")
        base = await start_of(git, branch)
        reader = msgspec.structs.replace(git.git, folder=git.repository.top)
        removed = await git.names("diff-tree", "-r", "-z", "--name-only", "--diff-filter=D", base, tip)
        return ResolvedApplyBranch(branch, git, await between(reader, base, tip), removed)
    except UserError as error:
        raise ToolError(str(error)) from None
