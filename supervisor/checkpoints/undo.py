"""Undo and redo: which checkpoints they take back. All lists run from oldest to newest."""

import time
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from ...protocol.checkpoints import Checkpoint, CheckpointList
from ...protocol.events import Notice
from ...protocol.interaction import Info, Table
from ...protocol.text import age, counted, listed
from ..errors import UsageError, UserError, did_you_mean
from ..journal.entries import Entry, Noted
from .coverage import described, shown
from .restore import DeclinedError, Undoer, UndoOperation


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


SCOPES = ("latest", "all", "git")
PRUNED = "Some of its checkpoints have been pruned, so the earliest changes stay."

_DAY_S = 86_400
_MAX_LISTED = 40
_MAX_TOLD = 30

# Gets the ids of the sessions whose work was changed, and the entries for their journals.
Tell = Callable[[Collection[str], Sequence[Entry]], None]


class _Verb(NamedTuple):
    do: str
    doing: str
    did: str


_UNDO, _REDO = _Verb("Undo", "Undoing", "Undid"), _Verb("Redo", "Redoing", "Redid")


async def undo(undoer: Undoer, scope: str, tell: Tell) -> None:
    listing = await undoer.checkpoints.browse(undoer, before_reversing=True)
    taken, subject = _chosen(undoer, listing, scope)
    if (
        not scope
        and (unseen := listing.unseen)
        and all(unseen.origin.turn > one.origin.turn for one in taken)
    ):
        places = described(unseen.blind_spots, undoer.workspace)
        await undoer.emit(
            Notice(f"“{unseen.origin.task}” changed nothing that undo covers. Not covered: {places}.")
        )
    if not taken:
        raise UserError(f"There is nothing to undo here.{undoer.checkpoints.hint_of_a_parent()}")
    operation = UndoOperation(undoer, taken, "undo", subject)
    is_last_turn = all(one.origin.turn == max(undoer.turns, default=0) for one in taken)
    names = await _reverse(
        undoer,
        operation,
        _UNDO,
        subject,
        needs_confirming=lambda: operation.may_hold_saves or not is_last_turn,
    )
    if names is None:
        return
    if names:
        sessions = {one.origin.session for one in taken}
        tell(sessions, [Info(operation.outcome), note_on(names, "undid changes to")])
    if scope in ("", "all") and listing.pruned_until >= taken[0].origin.turn:
        await undoer.emit(Notice(PRUNED))
    operation.raise_if_incomplete()


async def redo(undoer: Undoer, tell: Tell) -> None:
    everything = (await undoer.checkpoints.browse(undoer, before_reversing=True)).checkpoints
    standing, own = in_effect(everything), of_session(everything, undoer.session_id, undoer.turns)
    if not (taken := last_undo([one for one in standing if one in own or not own])):
        raise UserError("There is no undo to take back here.")
    subject = taken[0].origin.subject
    follows_at_once = bool(own) and not any(one.id > taken[-1].id for one in of_calls(standing))
    operation = UndoOperation(undoer, taken, "redo", subject)
    names = await _reverse(undoer, operation, _REDO, subject, needs_confirming=lambda: not follows_at_once)
    if names is None:
        return
    if names:
        sessions = {one.origin.session for one in everything if one.id in taken[0].origin.reverses}
        tell(sessions, [Info(operation.outcome), note_on(names, "took back their undo of")])
    operation.raise_if_incomplete()


async def _reverse(
    undoer: Undoer, operation: UndoOperation, verb: _Verb, subject: str, needs_confirming: Callable[[], bool]
) -> list[str] | None:
    """The names of the files that have changed, or None if the user backs out."""
    try:
        if undoer.ask:
            await operation.look()
            if operation.steps and needs_confirming():
                await operation.show(f"{verb.doing} {subject} would")
                await operation.confirm(f"{verb.do} the changes to {counted(len(operation.steps), 'file')}?")
            await operation.ask_about_changes()
        return await operation.carry_out(f"{verb.did} {subject}")
    except DeclinedError:
        await undoer.emit(Info("Nothing was changed."))
        return None


def note_on(names: Sequence[str], deed: str) -> Noted:
    return Noted(f"The user {deed} these files: {listed(names, _MAX_TOLD)}. Read them before you edit them.")


async def list_checkpoints(undoer: Undoer) -> None:
    everything = (await undoer.checkpoints.browse(undoer)).checkpoints
    calls, standing = of_calls(everything), {one.id for one in in_effect(everything)}
    turns: dict[float, list[Checkpoint]] = {}
    for one in calls[-_MAX_LISTED:]:
        turns.setdefault(one.origin.turn, []).append(one)
    for turn, its in turns.items():
        rows = tuple(_row(one, undoer, is_undone=one.id not in standing) for one in its)
        await undoer.emit(Table(f"{its[0].origin.task} · {age(time.time() - turn)}", rows))
    older = f" {len(calls) - _MAX_LISTED:,} older ones are not shown." if len(calls) > _MAX_LISTED else ""
    await undoer.emit(
        Info(
            f"To undo one, give its number to /undo or `bosun undo`.{older}"
            if calls
            else "There are no checkpoints."
        )
    )


def _row(one: Checkpoint, undoer: Undoer, *, is_undone: bool) -> tuple[str, ...]:
    files = listed([shown(path, undoer.workspace) for path in one.first_paths], 3, one.count)
    names_the_file = one.origin.kind == "edit" and one.origin.subject.endswith(files)
    cause = "Edit" if names_the_file else one.origin.subject
    return str(one.id), cause, files + (" (undone)" if is_undone else "")


def _chosen(undoer: Undoer, listing: CheckpointList, scope: str) -> tuple[list[Checkpoint], str]:
    standing = of_calls(in_effect(listing.checkpoints))
    # A session that has changed files keeps to its own.
    if own := of_calls(of_session(listing.checkpoints, undoer.session_id, undoer.turns)):
        nearest = [one for one in standing if one in own]
    else:
        nearest = standing
    match scope:
        case "" if calls := half_redone(listing.checkpoints):
            return calls, listing.checkpoints[-1].origin.subject
        case "":
            return last_turn(nearest), f"“{nearest[-1].origin.task}”" if nearest else ""
        case "latest":
            return nearest[-1:], f"“{nearest[-1].origin.subject}”" if nearest else ""
        case "all":
            return [one for one in standing if one.origin.at > time.time() - _DAY_S], "the last 24 hours"
    for one in of_calls(listing.checkpoints):
        if str(one.id) == scope.removeprefix("#"):
            return [one], f"“{one.origin.subject}”"
    hint = did_you_mean(scope, SCOPES) or f" Give {', '.join(SCOPES)} or a listed checkpoint's number."
    raise UsageError(f"No checkpoint is called {scope!r}.{hint}")
