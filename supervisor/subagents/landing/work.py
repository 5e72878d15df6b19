"""The worktree that is landing: committing what is in it, and bringing it up to date with its base."""

import os
from collections.abc import Collection

import msgspec

from ....protocol.text import headline
from ...errors import UserError
from ...git.interruption import uninterrupted
from ...git.plumbing import Plumbing
from ...workspace.credentials import Credentials
from ...worktrees.branches import latest_called, start_of
from ...worktrees.checkout import Installer, checking_out, require_plain_files
from ...worktrees.commit import is_among
from ...worktrees.conflicts import begin_merge, end_merge, unresolved
from ...worktrees.merging import Merge, Side, differing, merge
from ...worktrees.records import Records, current_branch
from ...worktrees.snapshots import is_cache, snapshot_of_users_tree
from ...worktrees.submodules import check_out_submodules

# Stands for the base in a merge from a start that is not in the base's history. It never lands.
_STAND_IN = "The base's files, for a merge by bosun"


class Work(msgspec.Struct, frozen=True):
    git: Plumbing
    branch: str
    base: str
    task: str
    records: Records
    credentials: Credentials
    copied_in: Collection[str]  # By `worktree_include`, which also takes files that git does not ignore.
    install: Installer

    @property
    def name(self) -> str:
        return self.git.repository.top.name

    async def tip(self) -> str:
        if await current_branch(self.git) != self.branch:
            raise UserError(f"Its worktree is no longer on the branch {self.branch}. Switch back first.")
        return await self.git.text("rev-parse", "HEAD")

    async def present_tree(self) -> str:
        """Without credentials, huge files, caches, what was copied in, and what the checks have left."""

        def is_no_work(name: str) -> bool:
            is_copy = is_among(name, self.copied_in) and (self.git.repository.main_checkout / name).exists()
            return is_copy or name in strays or is_cache(name)

        strays = set(map(os.fsdecode, self.records.get(self.name).made_by_checks))
        return (await snapshot_of_users_tree(self.git, self.credentials, is_no_work)).tree

    async def note_what_checks_made(self) -> None:
        """All the work was committed before they ran."""
        untracked = await self.git.names("ls-files", "-z", "--others", "--exclude-standard")
        made = (os.fsencode(name) for name in untracked if not is_cache(name))
        self.records.change(self.name, made_by_checks=tuple(made))

    async def update(self, onto: str, message: str) -> list[str]:
        """Commit and merge as far as is possible. Gives the conflicts, without which it is up to date."""
        tree = await self.present_tree()
        if conflicts := await unresolved(self.git, tree, onto):
            return conflicts
        await self._commit(tree, message)
        conflicts = await self._merge(onto)
        await check_out_submodules(self.git, self.git.repository.main_checkout)
        return conflicts

    async def _commit(self, tree: str, message: str) -> None:
        git, tip = self.git, await self.tip()
        other, changed = await git.find("MERGE_HEAD"), await differing(git, tip, tree)
        await require_plain_files(git, changed)
        if other and not await git.contains(tip, other):
            commit = await git.commit(tree, other, self._merge_message, also=tip)
        else:
            commit = await git.commit(tree, tip, message) if changed else tip
        async with uninterrupted():
            await git.run("update-ref", "-m", "commit: for a landing", "HEAD", commit, tip)
            await end_merge(git)

    async def _merge(self, onto: str) -> list[str]:
        """A helper may have started from uncommitted files. Then only its own changes land, as one commit."""
        git, tip = self.git, await self.tip()
        if not await git.holds("merge-base", onto, tip):
            raise UserError(f"It shares no history with {self.base}.")
        start = await self._start(tip, onto)
        if is_apart := not await git.contains(onto, start):
            bases = [await latest_called(git, _STAND_IN, tip, onto) or start]
        elif await git.contains(tip, onto) or await git.contains(onto, tip):
            return []
        else:
            bases = (await git.text("merge-base", "--all", onto, tip)).split()
        merged = await merge(git, bases, Side(tip, self.branch), Side(onto, self.base))
        if merged.conflicts:
            other = await git.commit(f"{onto}^{{tree}}", bases[0], _STAND_IN) if is_apart else onto
            await begin_merge(git, tip, other, merged, self.install)
            if not is_apart:
                self.records.change(self.name, merged=onto)
            return merged.conflicts
        if is_apart:
            commit = await git.commit(merged.tree, onto, self.plain_message)
        else:  # The base comes first, so that its own line of history stays the first.
            commit = await git.commit(merged.tree, onto, self._merge_message, also=tip)
        async with checking_out(git, tip, Merge(commit), self.install):
            await git.run("update-ref", "-m", f"merge {self.base}: for a landing", "HEAD", commit, tip)
        self.records.change(self.name, merged=onto)
        return []

    async def _start(self, tip: str, onto: str) -> str:
        """What it has merged and the base has dropped since, as by undoing a landing, must not come back."""
        git, merged = self.git, self.records.get(self.name).merged
        if merged and await git.contains(tip, merged) and not await git.contains(onto, merged):
            return merged
        return await start_of(git, self.branch, onto)

    @property
    def plain_message(self) -> str:
        return headline(self.task, 72) or f"Work in {self.name}"

    @property
    def _merge_message(self) -> str:
        return f"Merge {self.branch} into {self.base}"
