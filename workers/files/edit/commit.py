"""Applying an edit plan to the disk. All other editing code only reads."""

import errno
import os
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from ...runtime import JobError, is_disk_full_error, uninterrupted
from ..errors import explain, os_error
from ..paths import Workspace


@dataclass(frozen=True)
class EditStep:
    description: str
    path: Path
    run: Callable[[], None]


def commit(steps: Sequence[EditStep], workspace: Workspace) -> None:
    with uninterrupted():
        for index, step in enumerate(steps):
            try:
                step.run()
            except OSError as error:
                raise JobError(
                    f"{explain(error, workspace, step.path)}\n"
                    f"Applied: {_listed(steps[:index])}.\n"
                    f"Failed: {step.description}.\n"
                    f"Not attempted: {_listed(steps[index + 1 :])}.",
                    is_disk_full=is_disk_full_error(error),
                ) from error


def move_entry(path: Path, to: Path) -> None:
    if os.path.lexists(to):  # It has appeared since the plan was made, and rename would replace it.
        raise os_error(errno.EEXIST, to)
    try:
        path.rename(to)
    except OSError as error:
        # shutil.move alone would answer any failure by copying, and could leave the file in both places.
        if error.errno != errno.EXDEV:
            raise
        shutil.move(path, to)


def _listed(steps: Sequence[EditStep]) -> str:
    return "; ".join(step.description for step in steps) or "nothing"
