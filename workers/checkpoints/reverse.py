"""Undo and redo: planning the reversal of checkpoints, and carrying it out.

Nothing is overwritten or removed unless it is saved, so each reversal can be reversed in turn.
"""

import os
from collections.abc import Iterator, Sequence

import msgspec

from ...protocol.checkpoints import Gap, Reversal, Reverse, Step, Uncovered
from .changes import DetectedMove, moves_in, net_changes
from .formats import Change, Intent, Node, is_folder, is_same, is_same_inode
from .intents import PendingIntent
from .restore import LASTING_FAULTS, restore
from .scan import DiskState
from .settle import applied_changes, record
from .store import Store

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

    def add(self, change: Change, disk: DiskState) -> None:
        path = change.path
        if (path + b"/").startswith(self._dealt_with):
            return
        now = disk.at(path, change.after)
        if gap := _gap_in(change, now):
            self.uncovered.append(Uncovered(path, gap))
            if change.after is None and now is None and gap != "special":
                self.gone.append(self.uncovered[-1])
            if change.before is None:  # Half of it would be of no use.
                self._dealt_with += (path + b"/",)
        elif not is_same(now, change.before):
            action = "remove" if change.before is None else "recreate" if now is None else "restore"
            has_changed = change.is_doubtful or not _is_as_left(change.after, now)
            is_kept = self._is_kept(path, has_changed)
            by_command = path in self._by_commands
            self.steps.append(
                Step(path, action, has_changed, by_command, is_folder(change.before or now), is_kept)
            )
            if not is_kept:
                self.changes.append(Change(path, now, change.before))

    def _is_kept(self, path: bytes, has_changed: bool) -> bool:
        return path in self._keeps or (has_changed and path not in self._overwrites)


def reverse(job: Reverse, store: Store) -> Reversal:
    records = store.records(job.origin.reverses)
    changes, by_commands = net_changes(store, records)
    plan, disk = _Plan(job, by_commands), DiskState(store, job.skipped)
    is_redo = all(one.checkpoint.origin.reverses for one in records)
    for move in moves_in(changes):
        plan.add_move(move, is_redo=is_redo)
    for change in changes:
        plan.add(change, disk)
    faults = {} if job.dry_run else _carry_out(job, store, plan.changes)
    steps = (msgspec.structs.replace(step, fault=faults.get(step.path, "")) for step in plan.steps)
    shown = sorted(_worth_listing(list(steps)), key=lambda step: not (step.fault or step.is_kept))
    named = {one.path + b"/" for one in (*plan.uncovered, *plan.changes)}
    blind_spots = (spot for one in records for spot in one.blind_spots if spot.path not in named)
    return Reversal(
        tuple(shown[:_MAX_LISTED]),
        max(len(shown) - _MAX_LISTED, 0),
        tuple(dict.fromkeys([*plan.uncovered, *blind_spots]))[:_MAX_UNCOVERED],
        tuple(plan.gone[:_MAX_UNCOVERED]),
    )


def _gap_in(change: Change, now: Node | None) -> Gap | None:
    # A folder that the scan passed over still looks like a folder on its own.
    is_only_closed = is_folder(change.before) and change.after and change.after.gap == "unreadable"
    nodes = change.before, now, change.after if is_folder(now) and not is_only_closed else None
    return next((node.gap for node in nodes if node and node.gap), None)


def _is_as_left(left: Node | None, now: Node | None) -> bool:
    if left and left.gap and now:
        return now.mode == left.mode and (is_folder(now) or is_same_inode(left, now))
    return is_same(left, now)


def _carry_out(job: Reverse, store: Store, planned: list[Change]) -> dict[bytes, str]:
    with PendingIntent(store, Intent(job.origin, planned=planned)).finishing():
        faults = restore(planned, store, job.folders)
        done = applied_changes(planned, DiskState(store, job.skipped))
        record(store, job.origin, done, was_cut=not LASTING_FAULTS.issuperset(faults.values()))
    return faults


def _worth_listing(steps: Sequence[Step]) -> Iterator[Step]:
    """A folder that comes or goes with its files is not worth a line."""
    parents = {os.path.dirname(step.path) for step in steps}
    for step in steps:
        is_implied = step.is_folder and step.action != "restore" and step.path in parents
        if not is_implied or (step.fault and step.action != "remove"):
            yield step
