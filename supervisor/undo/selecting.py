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
    """With those that it inherited in a fork, and whatever has reversed only them."""
    ours: dict[int, Checkpoint] = {}
    for one in checkpoints:
        origin = one.origin
        reverses_ours = bool(origin.reverses) and all(number in ours for number in origin.reverses)
        if origin.session == session or origin.turn in turns or reverses_ours:
            ours[one.id] = one
    return list(ours.values())


def last_turn(checkpoints: Sequence[Checkpoint]) -> list[Checkpoint]:
    return [one for one in checkpoints if one.origin.turn == checkpoints[-1].origin.turn]


def last_undo(standing: Sequence[Checkpoint]) -> list[Checkpoint]:
    """With the earlier tries at it, and the redos of those that were cut short."""
    undos = [one for one in standing if one.origin.kind == "undo"]
    reverses = undos[-1].origin.reverses if undos else ()
    tries = {one.id for one in undos if one is undos[-1] or (reverses and one.origin.reverses == reverses)}
    return [one for one in standing if one.id in tries or (one.was_cut and tries & set(one.origin.reverses))]


def half_redone(checkpoints: Sequence[Checkpoint]) -> list[Checkpoint]:
    """The calls whose redo was the last thing to happen, and was cut short."""
    if not (checkpoints and checkpoints[-1].was_cut and checkpoints[-1].origin.kind == "redo"):
        return []
    undos = [one for one in checkpoints if one.id in checkpoints[-1].origin.reverses]
    return [one for one in checkpoints if any(one.id in undo.origin.reverses for undo in undos)]
