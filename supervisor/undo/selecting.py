"""Which checkpoints an undo, a redo or a rewind takes back. All lists run from oldest to newest."""

from collections.abc import Collection, Sequence

from ...protocol.checkpoints import Checkpoint


def in_effect(checkpoints: Sequence[Checkpoint]) -> list[Checkpoint]:
    """An undo is a checkpoint too, so one that is taken back puts what it reversed in effect again."""
    reversed_ids: set[int] = set()
    for one in reversed(checkpoints):
        if one.id not in reversed_ids and not one.was_cut:
            reversed_ids.update(one.origin.reverses)
    return [one for one in checkpoints if one.id not in reversed_ids]


def of_calls(checkpoints: Sequence[Checkpoint]) -> list[Checkpoint]:
    return [one for one in checkpoints if one.origin.kind in ("edit", "command")]


def of_session(checkpoints: Sequence[Checkpoint], session: str, turns: Collection[float]) -> list[Checkpoint]:
    """With those that it inherited in a fork, and whatever has reversed any of them."""
    ours: dict[int, Checkpoint] = {}
    for one in checkpoints:
        origin = one.origin
        if origin.session == session or origin.turn in turns or any(n in ours for n in origin.reverses):
            ours[one.id] = one
    return list(ours.values())


def last_turn(checkpoints: Sequence[Checkpoint]) -> list[Checkpoint]:
    return [one for one in checkpoints if one.origin.turn == checkpoints[-1].origin.turn]


def last_undo(checkpoints: Sequence[Checkpoint]) -> list[Checkpoint]:
    """With the tries at it that were cut short."""
    undos = [one for one in in_effect(checkpoints) if one.origin.kind == "undo"]
    return [
        one
        for one in undos
        if one is undos[-1] or (one.was_cut and one.origin.reverses == undos[-1].origin.reverses)
    ]
