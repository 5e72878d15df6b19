"""Undo and redo: planning the reversal of checkpoints, and carrying it out.

Nothing is overwritten or removed unless it is saved, so each reversal can be reversed in turn.
"""

import contextlib
import os
from collections.abc import Iterator, Sequence

import msgspec

from ...protocol.checkpoints import Gap, Reversal, Reverse, Step, Uncovered
from .changes import DetectedMove, differences, last_refs, moves_in, net_changes
from .coverage import is_log
from .databases import held_databases
from .disk_state import DiskState
from .formats import Change, Intent, Node, is_folder, is_same, is_same_inode
from .git import INDEX, Git, GitError
from .git_changes import OBJECTS, packs_for, saved_refs
from .git_undo import held_in_git, index_to_restore, require_unlocked
from .intents import PendingIntent
from .restore import LASTING_FAULTS, restore
from .scan import Scan
from .settle import applied_changes, record
from .store import MissingObjectError, Store

_MAX_LISTED = 20_000
_MAX_UNCOVERED = 200


class _Plan:
    def __init__(self, job: Reverse, by_commands: set[bytes]) -> None:
        self._keeps, self._overwrites = frozenset(job.keeps), frozenset(job.overwrites)
        self._by_commands = by_commands
        self.changes: list[Change] = []
        self.steps: list[Step] = []
        self.uncovered: list[Uncovered] = []
        self.gone: list[Uncovered] = []
        self._dealt_with: tuple[bytes, ...] = ()  # With all that is in them.

    def add_move(self, move: DetectedMove, *, is_redo: bool) -> None:
        gone, new, is_folder, has_changed = move
        gap = gone.before and gone.before.gap
        if not gap and (has_changed or (is_folder and not is_redo)):
            return  # Its saved copy is known to be right.
        is_kept = self._is_kept(gone.path, has_changed)
        by_command = gone.path in self._by_commands
        self.steps.append(Step(gone.path, "move back", has_changed, by_command, False, is_kept))
        if gap and is_folder:
            self.uncovered.append(Uncovered(gone.path + b"/", gap))
        self._dealt_with += (gone.path + b"/", new.path + b"/")
        if not is_kept:
            self.changes += [
                Change(new.path, new.after, None),
                Change(gone.path, None, gone.before, source=new.path),
            ]

    def stays(self, change: Change, disk: DiskState) -> bool:
        """Whether it would be left otherwise than it was, for a reason of its own."""
        now = disk.at(change.path, change.after)
        is_kept = self._is_kept(change.path, _has_changed(change, now)) and not is_same(now, change.before)
        return is_kept or bool(_gap_in(change, now))

    def add(self, change: Change, disk: DiskState, held: str) -> None:
        path = change.path
        if (path + b"/").startswith(self._dealt_with):
            return
        now = disk.at(path, change.after)
        if is_log(path) and change.after and _has_changed(change, now):  # A server is still writing to it.
            return
        if gap := _gap_in(change, now):
            self.uncovered.append(Uncovered(path, gap))
            if change.after is None and now is None and gap != "special":
                self.gone.append(self.uncovered[-1])
            if change.before is None:  # Half of it would be of no use.
                self._dealt_with += (path + b"/",)
        elif not is_same(now, change.before):
            action = "remove" if change.before is None else "recreate" if now is None else "restore"
            has_changed = not held and _has_changed(change, now)
            is_kept = bool(held) or self._is_kept(path, has_changed)
            by_command = path in self._by_commands
            self.steps.append(
                Step(
                    path,
                    action,
                    has_changed,
                    by_command,
                    is_folder(change.before or now),
                    is_kept,
                    held=held,
                    is_later=change.is_later,
                )
            )
            if now and change.after and change.after.git:  # So the next reversal knows it for a repository.
                now = msgspec.structs.replace(now, git=change.after.git)
            if not is_kept:
                self.changes.append(Change(path, now, change.before))

    def _is_kept(self, path: bytes, has_changed: bool) -> bool:
        return path in self._keeps or (has_changed and path not in self._overwrites)


def reverse(job: Reverse, store: Store) -> Reversal:
    records = store.records(job.origin.reverses)
    changes, by_commands = net_changes(store, records)
    packs = [change for change in changes if b"//" + OBJECTS in change.path]
    plan, disk = _Plan(job, by_commands), DiskState(store, job)
    changes = [_with_the_index_as_it_is(store, one, disk) for one in changes if one not in packs]
    left = last_refs(store, records)
    changes, held = _with_new_repositories_whole(store, job, _without_new_objects(changes), left)
    held |= held_in_git(changes, left, job.folders, frozenset(job.keeps))
    began_at = min((one.checkpoint.origin.at for one in records), default=0)
    held |= held_databases(changes, lambda change: change.path in held or plan.stays(change, disk), began_at)
    is_redo = all(one.checkpoint.origin.reverses for one in records)
    for move in moves_in([change for change in changes if change.path not in held]):
        plan.add_move(move, is_redo=is_redo)
    for change in changes:
        plan.add(change, disk, held.get(change.path, ""))
    faults = {} if job.dry_run else _carry_out(job, store, plan.changes, packs)
    steps = (msgspec.structs.replace(step, fault=faults.get(step.path, "")) for step in plan.steps)
    shown = sorted(_worth_listing(list(steps)), key=lambda step: not (step.fault or step.is_kept))
    named = {one.path + b"/" for one in (*plan.uncovered, *plan.changes)}
    blind_spots = (
        spot
        for one in records
        for spot in one.blind_spots
        if spot.path not in named
        and (
            spot.gap != "ignored"
            or os.fsdecode(os.path.basename(spot.path[:-1])) in one.checkpoint.origin.subject
        )
    )
    return Reversal(
        tuple(shown[:_MAX_LISTED]),
        max(len(shown) - _MAX_LISTED, 0),
        tuple(dict.fromkeys(plan.uncovered))[:_MAX_UNCOVERED],
        tuple(plan.gone[:_MAX_UNCOVERED]),
        tuple(dict.fromkeys(blind_spots))[:_MAX_UNCOVERED],
    )


def _with_the_index_as_it_is(store: Store, change: Change, disk: DiskState) -> Change:
    if not change.path.endswith(b"//" + INDEX):
        return change
    if change.is_later:  # It may be all the user's.
        return Change(change.path, now := disk.at(change.path, change.after), now)
    return index_to_restore(store, change, disk.at(change.path, change.after))


def _without_new_objects(changes: list[Change]) -> list[Change]:
    """Objects that an undo brought back stay for as long as their repository: later commits may need them."""
    new = tuple(one.path + b"/" for one in changes if not one.before and one.path.endswith(b"/.git"))
    return [
        one for one in changes if one.before or b"/.git/objects/" not in one.path or one.path.startswith(new)
    ]


def _with_new_repositories_whole(
    store: Store, job: Reverse, changes: list[Change], refs: dict[bytes, Node | None]
) -> tuple[list[Change], dict[bytes, str]]:
    """One that the calls made goes with all that is in it by now, or is held whole."""
    held: dict[bytes, str] = {}
    new = {one.path: one.after for one in changes if not one.before and one.after and one.after.git}
    for made, node in new.items():
        if not (inside := [one for one in changes if (one.path + b"/").startswith(made + b"/")]):
            continue
        last = {path.partition(b"//")[2]: one for path, one in refs.items() if path.startswith(made + b"//")}
        with contextlib.suppress(MissingObjectError):  # It then counts as used.
            last = saved_refs(store, node) | last
        left = {
            name: one.content for name, one in last.items() if one and name != INDEX and not one.is_elsewhere
        }
        now = {name: one.content for name, one in (Git(made).refs() or {}).items() if not one.is_elsewhere}
        if os.path.lexists(made) and (
            now != left or any(one.is_doubtful for one in inside if one.path == made)
        ):
            held |= {one.path: "its repository has been used since" for one in inside}
            continue
        tree = Scan(store, msgspec.structs.replace(job, repositories=())).tree(made, None)
        changes = [one for one in changes if not (one.path + b"/").startswith(made + b"/")]
        changes += (Change(one.path, None, one.before) for one in differences(store, made, tree, None))
    return changes, held


def _has_changed(change: Change, now: Node | None) -> bool:
    return change.is_doubtful or not _is_as_left(change.after, now)


def _gap_in(change: Change, now: Node | None) -> Gap | None:
    # A folder that the scan passed over still looks like a folder on its own.
    is_only_closed = is_folder(change.before) and change.after and change.after.gap == "unreadable"
    nodes = change.before, now, change.after if is_folder(now) and not is_only_closed else None
    return next((node.gap for node in nodes if node and node.gap), None)


def _is_as_left(left: Node | None, now: Node | None) -> bool:
    if left and left.gap and now:
        return now.mode == left.mode and (is_folder(now) or is_same_inode(left, now))
    return is_same(left, now)


def _carry_out(job: Reverse, store: Store, planned: list[Change], packs: list[Change]) -> dict[bytes, str]:
    require_unlocked(planned)
    with PendingIntent(store, Intent(job.origin, planned=planned)).finishing():
        faults = restore(planned, packs, store, [*job.folders, *(one.common for one in job.repositories)])
        done = applied_changes(planned, DiskState(store, job))
        with contextlib.suppress(GitError):
            done += list(packs_for(store, done))
        record(store, job.origin, done, was_cut=not LASTING_FAULTS.issuperset(faults.values()))
    return faults


def _worth_listing(steps: Sequence[Step]) -> Iterator[Step]:
    """A folder that comes or goes with its files is not worth a line, nor are a whole repository's files."""
    parents = {os.path.dirname(step.path) for step in steps}
    whole = tuple(step.path + b"/" for step in steps if step.is_folder and step.path.endswith(b"/.git"))
    for step in steps:
        if step.path.startswith(whole) and not step.fault:
            continue
        is_implied = (
            step.is_folder
            and step.path + b"/" not in whole
            and step.action != "restore"
            and step.path in parents
        )
        if not is_implied or (step.fault and step.action != "remove"):
            yield step
