"""Applying a subagent's branch to the working tree: all of its changes, or none."""

import shutil
from pathlib import Path

from msgspec.structs import replace

from ...protocol.events import Diff
from ...protocol.jobs import Changed
from ...protocol.text import counted, listed
from ..errors import InvalidCallError, ToolError, UserError, did_you_mean
from ..git.changes import Changes, between, named
from ..git.client import Git
from ..git.plumbing import BRANCH_PREFIX, Plumbing, plumbing_for
from ..permissions.types import Effects
from ..tools.base import Result, Tool, ToolContext
from ..tools.builtin.edit import check_fence
from ..workspace.credentials import Credentials
from ..workspace.paths import Paths
from ..worktrees.branches import branches, start_of
from ..worktrees.checkout import some, stage_files
from ..worktrees.merging import Merge, Side, differing, merge
from ..worktrees.snapshots import snapshot_of_users_tree

_MAX_SHOWN = 40


class ResolvedApplyBranch(Tool, frozen=True):
    """An `apply_branch` call whose files are known, so that the gate can judge them as it does any edit."""

    branch: str
    git: Plumbing
    changes: Changes
    removed: list[str]
    marks_conflicts: bool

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
            ours, merged, obstacles = await self.merged(call.permissions.gate.credentials)
            if obstacles:
                raise self._conflict(obstacles, merged)
            if not (names := await differing(self.git, ours, merged.tree)) and not merged.conflicts:
                return Result(f"The changes of {self.branch} are already in these files.")
            job = await stage_files(self.git, ours, merged.tree, names, stage)
            await call.ask_file_worker(replace(job, workspace=call.workspace_root), Changed)
        except UserError as error:
            raise ToolError(f"Nothing was changed. {error}") from None
        finally:
            shutil.rmtree(stage, ignore_errors=True)
        for diff in diffs:
            await call.conversation.publish(diff)
        files = self.changes.files
        words = f"Applied {self.branch} to {counted(len(files), 'file')}: {named(files, _MAX_SHOWN)}."
        if merged.conflicts:
            words += (
                f" Now resolve the conflicts in {some(merged.conflicts)}. A text file that both sides "
                "changed has conflict markers."
            )
        return Result(words)

    @classmethod
    def tool_name(cls) -> str:
        return "apply_branch"

    @property
    def _top(self) -> Path:
        return self.git.repository.top

    @property
    def _names(self) -> list[str]:
        return [path for file in self.changes.files for path in file.paths]

    async def merged(self, credentials: Credentials) -> tuple[str, Merge, list[str]]:
        """The present files, their merge with the branch, and the names that stand in its way."""
        git, (base, tip) = self.git, self.changes.span
        ours = (await snapshot_of_users_tree(git, credentials)).tree
        if ours == await git.find(f"{base}^{{tree}}"):
            return ours, Merge(tip), []
        merged = await merge(git, [base], Side(ours, "your files"), Side(tip, self.branch))
        # After a rename here, it would change names that the gate has not seen.
        unseen = await differing(git, ours, merged.tree) - set(self._names)
        return ours, merged, sorted(unseen.union(() if self.marks_conflicts else merged.conflicts))

    def _conflict(self, names: list[str], merged: Merge) -> ToolError:
        can_mark = not self.marks_conflicts and set(names) <= set(merged.conflicts)
        return ToolError(
            f"Nothing was changed: {self.branch} conflicts with changes made here since, in {some(names)}. "
            f"`git diff {self.changes.span[0][:12]} {self.branch}` shows its side."
            + " To resolve that yourself, call again with mark_conflicts."
            * can_mark
        )


async def resolve_branch(name: str, client: Git, *, marks_conflicts: bool = False) -> ResolvedApplyBranch:
    branch = BRANCH_PREFIX + name.strip().removeprefix(BRANCH_PREFIX)
    try:
        git = await plumbing_for(client)
        if branch not in (known := await branches(git)):
            hint = did_you_mean(branch, known) or (f" There are: {listed(list(known), 10)}." if known else "")
            raise InvalidCallError(f"No subagent has left a branch called {name}.{hint}")
        tip = await git.text("rev-parse", f"refs/heads/{branch}")
        base = await start_of(git, branch)
        reader = replace(git.git, folder=git.repository.top)
        removed = await git.names("diff-tree", "-r", "-z", "--name-only", "--diff-filter=D", base, tip)
        return ResolvedApplyBranch(branch, git, await between(reader, base, tip), removed, marks_conflicts)
    except UserError as error:
        raise ToolError(str(error)) from None
