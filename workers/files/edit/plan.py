"""The edit plan: changes are worked out in memory, so one that cannot be made stops them all."""

import contextlib
import errno
import shutil
import stat
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import assert_never

from ....protocol.jobs import Change, Hunk, MakeFolder, Move, Patch, Remove, Replace, SetMode, Write
from ....protocol.system.atomic import replace_file
from ...runtime import JobError
from ..disk import digest
from ..encodings import ADVICE, codec_for, from_utf8, is_utf8, to_utf8
from ..errors import os_error
from ..lookalikes import difference, lookalike_of
from ..paths import Workspace, is_notebook, to_path
from ..text import BOM, decode, encode, in_style_of, require_text
from .commit import EditStep, move_entry
from .guards import require_one_encoding, require_seen, require_valid_notebook
from .locate import MismatchError
from .overlay import Draft, NewFolder, Overlay, is_folder
from .patch import apply_hunks
from .replace import Edited, apply_replacements


class EditPlan:
    def __init__(self, workspace: Workspace) -> None:
        self.steps: list[EditStep] = []
        self.remarks: list[str] = []  # What the diffs will not show.
        self.codecs: dict[Path, str | None] = {}
        self._workspace = workspace
        self._show = workspace.show
        self._files = Overlay(workspace)
        self._originals: dict[Path, bytes | None] = {}  # By where each file ends up.

    def add(self, change: Change) -> None:
        path = to_path(change.path)
        match change:
            case Write():
                self._write(path, change)
            case Replace(replacements=replacements):
                if not all(each.old for each in replacements) and not self._files.content(path):
                    raise JobError(f"{self._show(path)} has no text to replace. Use write_file to fill it.")
                added = "".join(each.new for each in replacements)
                self._edit(
                    path, partial(apply_replacements, replacements=replacements), added, change.encoding
                )
            case Patch(hunks=hunks):
                added = "".join(line for hunk in hunks for line in hunk.lines if line[0] == "+")
                self._edit(path, partial(apply_hunks, hunks=hunks), added)
            case Move(to=to):
                self._move(path, to_path(to))
            case Remove(hunks=hunks):
                if hunks:
                    self._require_emptied(path, hunks)
                self._remove(path)
            case SetMode(mode=mode):
                self._set_mode(path, mode)
            case MakeFolder():
                existed = is_folder(self._files.get(path))
                self._ensure_folder(path)
                self.remarks.append(f"{self._show(path)}/ {'already exists' if existed else 'was created'}.")
            case _:
                assert_never(change)

    def revisions(self) -> list[tuple[Path, bytes | None, bytes | None]]:
        """Each file whose content changes, with what it holds before the plan and after."""
        touched = [(path, before, self._files.peek(path)) for path, before in self._originals.items()]
        return [(path, before, after) for path, before, after in touched if before != after]

    def _write(self, path: Path, change: Write) -> None:
        if change.must_be_new and self._files.get(path) is not None:
            raise JobError(f"{self._show(path)} already exists. Read it and edit it, or choose another name.")
        name, before, seen = self._show(path), self._files.content(path), change.seen
        if before and before != encode(in_style_of(decode(before), change.content)):
            require_seen(before, seen, name)
        codec = seen.encoding if seen and before is not None and seen.digest == digest(before) else None
        original = decode(to_utf8(before or b"", codec, name))
        self._store(path, before, encode(in_style_of(original, change.content)), codec)

    def _edit(
        self, path: Path, apply: Callable[[str], Edited], added: str, encoding: str | None = None
    ) -> None:
        name = self._show(path)
        before = self._files.content(path)
        if before is None:
            raise os_error(errno.ENOENT, path)
        codec = encoding and codec_for(encoding, before)
        data = to_utf8(before, codec, name)
        require_text(data, name)
        if not (codec or added.isascii() or is_utf8(data)):
            raise JobError(f"{name} is not UTF-8, and the new text is not ASCII. {ADVICE}")
        if from_utf8(data, codec, name) != before:
            raise JobError(
                f"Saving {name} as {codec} would change bytes outside the edit. "
                "Check the encoding, make an ASCII edit without one, or use a command."
            )
        text = decode(data)
        bom = BOM if text.startswith(BOM) else ""
        try:
            if is_notebook(path) and not codec:
                from ..notebooks.edit import edit_notebook

                edited, remarks = edit_notebook(text.removeprefix(bom), apply)
                self.remarks += remarks
            else:
                edited = apply(text.removeprefix(bom))
        except MismatchError as error:
            remark = "" if is_utf8(data) or ADVICE in str(error) else f"\nThe file is not UTF-8. {ADVICE}"
            raise JobError(f"{name}: {error}{remark}") from error
        self._store(path, before, encode(bom + edited.text), codec)
        if edited.loosely:
            self.remarks.append(f"Matched {name} ignoring whitespace; new lines follow its indentation.")

    def _store(self, path: Path, before: bytes | None, text: bytes, codec: str | None) -> None:
        """`text` is in UTF-8, and is saved in `codec`."""
        name = self._show(path)
        after = from_utf8(text, codec, name)
        if after == before:
            self.remarks.append(f"{name} is unchanged: it already has this content.")
            return
        if codec and before:
            require_one_encoding(before, after, name)
        if is_notebook(path):
            require_valid_notebook(before, after, name)
        if before is None:
            self._require_no_lookalike(path)
        self.codecs[path] = codec
        self._files.require_writable(path)  # Replacing by rename would bypass the file's own mode.
        self._prepare_folder_of(path)
        self._originals.setdefault(path, before)
        self._files.put(path, Draft(after))
        self.steps.append(EditStep(f"write {name}", path, partial(replace_file, path, after)))

    def _move(self, path: Path, to: Path) -> None:
        if self._files.get(path) is None:
            raise os_error(errno.ENOENT, path)
        if self._files.get(to) is not None:
            raise JobError(f"{self._show(to)} already exists. Give the whole new name, or remove it first.")
        if to.is_relative_to(path):
            raise JobError(f"{self._show(path)} cannot be moved into itself. Choose a place outside it.")
        self._files.require_writable(path.parent)
        self._prepare_folder_of(to)
        self._require_no_lookalike(to, but=path)
        for file in [file for file in self._originals if file.is_relative_to(path)]:
            self._originals.setdefault(to / file.relative_to(path), self._originals.pop(file))
        self._files.move(path, to)
        route = f"{self._show(path)} to {self._show(to)}"
        self.steps.append(EditStep(f"move {route}", to, partial(move_entry, path, to)))
        self.remarks.append(f"Moved {route}.")

    def _set_mode(self, path: Path, mode: int) -> None:
        name = self._show(path)
        self._files.require_file(path)
        self.steps.append(EditStep(f"set the mode of {name}", path, partial(_change_mode, path, mode)))
        outcome = {0o755: "is executable", 0o644: "is not executable"}.get(mode, f"has mode {mode:o}")
        self.remarks.append(f"{name} {outcome} now.")

    def _require_emptied(self, path: Path, hunks: Sequence[Hunk]) -> None:
        if (before := self._files.content(path)) is None:
            raise os_error(errno.ENOENT, path)
        with contextlib.suppress(MismatchError):
            if not apply_hunks(decode(before).removeprefix(BOM), hunks).text.strip():
                return
        raise JobError(
            f"The patch deletes {self._show(path)}, but the lines that it removes are not that file's "
            "content. Read the file; if all of it is to go, use remove_path."
        )

    def _remove(self, path: Path) -> None:
        name = self._show(path)
        if self._workspace.root.is_relative_to(path):
            raise JobError(f"Removing {name} would remove the whole workspace. Name what is to go.")
        entry = self._files.get(path)
        if entry is None:
            raise os_error(errno.ENOENT, path)
        self._files.require_writable(path.parent)
        if is_folder(entry):
            self.steps.append(EditStep(f"remove {name}/, file by file", path, partial(_remove_tree, path)))
            self.remarks.append(f"Removed {name}/ and everything in it.")
        else:
            self.steps.append(EditStep(f"remove {name}", path, path.unlink))
            if (before := self._files.peek(path)) is None:
                self.remarks.append(f"Removed {name}.")
            else:
                self._originals.setdefault(path, before)
        self._files.remove(path)

    def _require_no_lookalike(self, path: Path, but: Path | None = None) -> None:
        if (other := lookalike_of(path)) and other != but and self._files.get(other) is not None:
            raise JobError(f"{self._show(path)} was not created. {difference(path, other, self._workspace)}")

    def _prepare_folder_of(self, path: Path) -> None:
        self._ensure_folder(path.parent)
        self._files.require_writable(path.parent)

    def _ensure_folder(self, path: Path) -> None:
        entry = self._files.get(path)
        if entry is None:
            self._prepare_folder_of(path)
            self._require_no_lookalike(path)
            self._files.put(path, NewFolder())
            self.steps.append(
                EditStep(f"create {self._show(path)}/", path, partial(path.mkdir, exist_ok=True))
            )
        elif not is_folder(entry):
            raise JobError(f"{self._show(path)} exists and is not a folder. Choose another name.")


def _change_mode(path: Path, mode: int) -> None:
    present = stat.S_IMODE(path.stat().st_mode)
    # Git's two modes leave alone who may read and write, so that a private file stays private.
    path.chmod({0o755: present | (present & 0o444) >> 2, 0o644: present & ~0o111}.get(mode, mode))


def _remove_tree(path: Path) -> None:
    try:
        shutil.rmtree(path)
    except RecursionError:
        raise OSError(errno.ELOOP, "It is nested too deeply, so use rm -r", str(path)) from None
