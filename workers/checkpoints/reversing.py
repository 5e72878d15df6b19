"""Taking checkpoints back. Nothing is overwritten or removed unless it is saved, so each reversal can be
reversed in turn."""

import os
from collections.abc import Iterator, Sequence

import msgspec

from ...protocol.checkpoints import Gap, Reversal, Reverse, Step, Uncovered
from .changes import net_changes
from .formats import Change, Intent, Node, is_folder, is_same
from .intents import Underway
from .present import Present
from .restoring import restore
from .settling import carried_out, record
from .store import Store

_MAX_LISTED = 20_000
_MAX_UNCOVERED = 200


def reverse(job: Reverse, store: Store) -> Reversal:
    records = store.records(job.origin.reverses)
    changes, by_commands = net_changes(store, records)
    present = Present(store, job.skipped)
    keeps, overwrites = frozenset(job.keeps), frozenset(job.overwrites)
    planned: list[Change] = []
    steps: list[Step] = []
    uncovered: list[Uncovered] = []
    for change in changes:
        now = present.at(change.path, change.after)
        if gap := _gap_in(change, now):
            uncovered.append(Uncovered(change.path, gap))
        elif not is_same(now, change.before):
            step = _step(change, now, change.path in by_commands)
            is_kept = change.path in keeps or (step.has_changed_since and change.path not in overwrites)
            steps.append(msgspec.structs.replace(step, is_kept=is_kept))
            if not is_kept:
                planned.append(Change(change.path, now, change.before))
    if not job.dry_run:
        faults = _carry_out(job, store, planned)
        steps = [msgspec.structs.replace(step, fault=faults.get(step.path, "")) for step in steps]
    named = {one.path + b"/" for one in uncovered}
    uncovered += (spot for one in records for spot in one.blind_spots if spot.path not in named)
    shown = sorted(_telling(steps), key=lambda step: not (step.fault or step.is_kept))
    return Reversal(
        tuple(shown[:_MAX_LISTED]),
        max(len(shown) - _MAX_LISTED, 0),
        tuple(dict.fromkeys(uncovered))[:_MAX_UNCOVERED],
    )


def _gap_in(change: Change, now: Node | None) -> Gap | None:
    # A folder that the scan passed over still looks like a folder on its own.
    nodes = change.before, now, change.after if is_folder(now) else None
    return next((node.gap for node in nodes if node and node.gap), None)


def _step(change: Change, now: Node | None, by_command: bool) -> Step:
    action = "remove" if change.before is None else "recreate" if now is None else "restore"
    has_changed_since = change.is_doubtful or not is_same(now, change.after)
    return Step(change.path, action, has_changed_since, by_command, is_folder(change.before or now))


def _carry_out(job: Reverse, store: Store, planned: list[Change]) -> dict[bytes, str]:
    underway = Underway(store, Intent(job.origin, planned=planned))
    try:
        faults = restore(planned, store, job.folders)
        record(store, job.origin, carried_out(planned, Present(store, job.skipped)))
    except BaseException:
        underway.abandon()
        raise
    underway.finish()
    return faults


def _telling(steps: Sequence[Step]) -> Iterator[Step]:
    """A folder that comes or goes with its files is not worth a line."""
    parents = {os.path.dirname(step.path) for step in steps}
    for step in steps:
        is_implied = step.is_folder and step.action != "restore" and step.path in parents
        if not is_implied or (step.fault and step.action != "remove"):
            yield step
