"""Restoring files from checkpoints: what the user is asked first, and told afterwards."""

import contextlib
import os
import time
from collections.abc import Sequence
from typing import Literal

import msgspec
import trio

from ...protocol.checkpoints import Checkpoint, Origin, Reversal, Step
from ...protocol.events import Notice, Option, Question
from ...protocol.interaction import Info, Table
from ...protocol.text import counted, listed
from ..errors import UsageError, UserError
from ..frontend import Ask, Emit
from ..settings.schema import Settings
from ..workspace.credentials import Credentials
from ..workspace.paths import Workspace, with_folder
from .coverage import described, shown
from .recorder import Checkpoints

_MAX_ROWS = 40
_MAX_NAMED = 20
_DONE = {"restore": "restored", "recreate": "brought back", "remove": "removed", "move back": "moved back"}
_GO_ON = "\0"  # No path has this name.


class DeclinedError(Exception):
    """The user has backed out, and nothing was changed."""


class Undoer(msgspec.Struct, frozen=True):
    """What an undo works with, in a session or without one."""

    checkpoints: Checkpoints
    settings: Settings
    workspace: Workspace
    credentials: Credentials
    emit: Emit
    ask: Ask | None
    session_id: str = ""
    turns: frozenset[float] = frozenset()


class UndoOperation:
    def __init__(
        self, undoer: Undoer, taken: Sequence[Checkpoint], kind: Literal["undo", "redo"], subject: str
    ) -> None:
        self._undoer, self._taken = _with_their_folders(undoer, taken), taken
        folders, now = tuple(map(os.fsencode, self._undoer.workspace.folders)), time.time()
        ids = tuple(one.id for one in taken)
        self._origin = Origin(kind, subject, undoer.session_id, now, now, folders=folders, reverses=ids)
        self._keeps: set[bytes] = set()
        self._overwrites: set[bytes] = set()
        self._was_shown, self._loss = False, ""
        self._uncovered: list[str] = []
        self.steps: Sequence[Step] = ()
        self.outcome = ""  # In one line, once it is carried out.

    @property
    def may_hold_saves(self) -> bool:
        return any(step.by_command and not step.has_changed_since for step in self.steps)

    async def look(self) -> None:
        preview = await self._undoer.checkpoints.reverse(self._undoer, self._origin, dry_run=True)
        self.steps, self._loss = preview.steps, self._warning_of_loss(preview)

    async def show(self, title: str) -> None:
        rows = [(step.action, self._name(step), _remark(step)) for step in self.steps]
        await self._undoer.emit(_table(title, rows))
        if self._loss:
            await self._undoer.emit(Notice(self._loss))
        self._was_shown = True

    async def confirm(self, title: str) -> None:
        options = (Option("y", "yes"), Option("k", "keep some as they are"), Option("n", "no"))
        hint = (
            "What you saved while a command ran looks like that command's change."
            if self.may_hold_saves
            else ""
        )
        question = Question("confirm", title, options, hint, default="y")
        if await self._answer(question, "y", "k") == "k":
            await self.choose_files()

    async def choose_files(self) -> None:
        steps = {str(number): step for number, step in enumerate(self.steps) if not step.is_kept}
        while True:
            options = [Option(_GO_ON, "go on", f"keeping {counted(len(self._keeps), 'file')}")] + [
                Option(key, self._name(step), "KEEP" if step.path in self._keeps else step.action)
                for key, step in steps.items()
            ]
            question = Question("pick", "Pick each file to keep as it is", tuple(options), default=_GO_ON)
            if (key := await self._answer(question, _GO_ON, *steps)) == _GO_ON:
                return
            self._keeps ^= {steps[key].path}

    async def carry_out(self, title: str) -> list[str]:
        """Gives the names of the files that have changed."""
        undoer = self._undoer
        origin = msgspec.structs.replace(self._origin, at=time.time())
        result = None
        with trio.CancelScope(
            shield=True
        ):  # Esc does not stop the worker, so the user must hear how it went.
            result = await undoer.checkpoints.reverse(
                undoer, origin, dry_run=False, keeps=tuple(self._keeps), overwrites=tuple(self._overwrites)
            )
        assert result
        done = [step for step in result.steps if not (step.is_kept or step.fault)]
        count = counted(len(done) + result.unlisted, "file")
        self.outcome = f"{title}: {count if done else 'no file'} changed."
        with trio.move_on_after(1, shield=True):
            if self._was_shown or not done:
                await undoer.emit(Info(self.outcome))
            else:
                await undoer.emit(
                    _table(f"{title}: {count}", [(_DONE[s.action], self._name(s)) for s in done])
                )
            for warning in self._warnings(result):
                await undoer.emit(Notice(warning))
        self.steps = result.steps
        # What a build has only added or changed, it can do again.
        lost = (
            one for one in result.uncovered if one.gap not in ("special", "ignored") or one in result.gone
        )
        self._uncovered = [shown(one.path, undoer.workspace) for one in lost]
        return list(map(self._name, done))

    def _raise_faults(self) -> None:
        if faults := [f"{self._name(step)} ({step.fault})" for step in self.steps if step.fault]:
            raise UserError(
                f"Could not restore {listed(faults, _MAX_NAMED)}. Once that is mended, try again."
            )

    def raise_if_incomplete(self) -> None:
        """What the user has chosen to keep is not missing."""
        self._raise_faults()
        kept = [
            step for step in self.steps if step.is_kept and not (step.is_later or step.path in self._keeps)
        ]
        left_out = [self._name(step) for step in kept if step.held or not self._undoer.ask] + self._uncovered
        if left_out:
            raise UserError(
                f"The {self._origin.kind} is not complete. It left out {listed(left_out, _MAX_NAMED)}."
            )

    async def ask_about_changes(self) -> None:
        changed = [step for step in self.steps if step.has_changed_since and self._undoer.ask]
        since = "the agent edited it" if self._origin.kind == "undo" else "the undo"
        for done, step in enumerate(changed):
            options = [Option("y", "overwrite"), Option("n", "keep yours")]
            if (left := len(changed) - done) > 1:
                options += [Option("a", f"overwrite all {left:,}"), Option("k", f"keep all {left:,}")]
            title = f"{self._name(step)} changed after {since}. Overwrite your changes?"
            key = await self._answer(Question("confirm", title, tuple(options), default="n"), *"ynak")
            self._overwrites.update(one.path for one in {"y": [step], "a": changed[done:]}.get(key, ()))
            if key in "ak":
                return

    async def _answer(self, question: Question, *accepted: str) -> str:
        assert self._undoer.ask
        if (key := (await self._undoer.ask(question)).key) is None or key not in accepted:
            raise DeclinedError
        return key

    def _warnings(self, result: Reversal) -> list[str]:
        warnings: list[str] = []
        if kept := [
            self._name(s) for s in result.steps if s.is_kept and not s.held and s.path not in self._keeps
        ]:
            calls = [str(one.id) for one in self._taken if not one.origin.reverses]
            again = f" On a terminal, `undo <number>` asks again ({listed(calls, 8)})." if calls else ""
            warnings.append(
                f"Kept, since they have changed in the meantime: {listed(kept, _MAX_NAMED)}.{again}"
            )
        held = [step for step in result.steps if step.held and step.path not in self._keeps]
        for reason in dict.fromkeys(step.held for step in held):
            names = [self._name(step) for step in held if step.held == reason]
            warnings.append(f"Left alone ({reason}): {listed(names, _MAX_NAMED)}.")
        if uncovered := (*result.uncovered, *result.blind_spots):
            warnings.append(f"Not covered: {described(uncovered, self._undoer.workspace)}.")
        if jobs := [one.origin.subject for one in self._taken if one.left_running]:
            warnings.append(f"Not covered: what went on in the background after {listed(jobs, 3)}.")
        return [*warnings, *filter(None, [self._warning_of_loss(result)])]

    def _warning_of_loss(self, result: Reversal) -> str:
        if not (result.gone and any(step.action == "remove" and step.by_command for step in result.steps)):
            return ""
        gone = listed([shown(one.path, self._undoer.workspace) for one in result.gone], _MAX_NAMED)
        return (
            f"No copy was saved of {gone}. A file that this removes may be made from it; "
            "redo brings that back."
        )

    def _name(self, step: Step) -> str:
        return shown(step.path + (b"/" if step.is_folder else b""), self._undoer.workspace)


def _with_their_folders(undoer: Undoer, taken: Sequence[Checkpoint]) -> Undoer:
    workspace = undoer.workspace
    for folder in {folder for one in taken for folder in one.origin.folders[1:]}:
        with contextlib.suppress(UsageError):  # Its files are then named as not restored.
            workspace = with_folder(workspace, os.fsdecode(folder), undoer.credentials)
    return msgspec.structs.replace(undoer, workspace=workspace)


def _remark(step: Step) -> str:
    if step.held:
        return f"left alone: {step.held}"
    return "has changed since" if step.has_changed_since else "changed during a command" * step.by_command


def _table(title: str, rows: Sequence[tuple[str, ...]]) -> Table:
    rest = len(rows) - _MAX_ROWS
    more = [("", f"… and {rest:,} more", "")[: len(rows[0])]] if rest > 0 else []
    return Table(title, (*rows[:_MAX_ROWS], *more))
