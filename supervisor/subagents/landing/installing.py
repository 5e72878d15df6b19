"""Dependencies in a landing. A worktree has its parent's, and a merge may call for others."""

import os
from collections.abc import Iterable
from pathlib import Path

from ....protocol.events import Notice
from ....protocol.text import valid_text
from ...agent.state import Agent
from ...checks.detect import in_folder
from ...conversation.turn import Turn
from ...errors import UserError
from ...git.plumbing import Plumbing
from ...sandbox.dependencies import installed_at, is_filled
from ...tools.builtin.check_work import CheckWork
from ...tools.scheduler import run_internal
from ...worktrees.checkout import some
from ...worktrees.installers import INSTALLERS
from ...worktrees.leftovers import is_a_copy

_SAME_INSTALL_S = 1  # An installer may write the lock file last.


async def install_merged_dependencies(agent: Agent, git: Plumbing) -> None:
    """Otherwise an upgrade would be checked with the old version. Only the worktree's copy changes."""
    top, parent = git.repository.top, agent.workspace.mirrors[0].original
    for lock in _in_use(await git.names("ls-files", "-z"), parent):
        is_changed = not is_a_copy(top / lock, parent / lock)
        if not (is_changed or _is_newer_than_installed(parent / lock)):
            continue
        command = in_folder(
            os.path.relpath(top / lock.parent, agent.workspace.root), INSTALLERS[lock.name].update
        )
        # As a check, it has their time limit and cannot go on in the background.
        context = agent.tool_context(Turn())
        if not (await run_internal(CheckWork(command), context, "for the merged dependencies")).is_error:
            continue
        if is_changed:
            raise UserError(
                f"The work changes {lock}, and `{command}` did not succeed, so the checks would run with the "
                "old packages. Mend that, or allow the command, and land again."
            )
        warning = f"`{command}` did not succeed, and your packages are older than {lock}."
        await agent.frontend.emit(Notice(valid_text(warning)))


def advice_on_dependencies(landed: Iterable[str], checkout: Path) -> str:
    """bosun never changes the user's own."""
    return "".join(
        f"\n{some([str(lock)])} has changed. `{INSTALLERS[lock.name].update}` updates your packages."
        for lock in _in_use(landed, checkout)
    )


def _in_use(names: Iterable[str], checkout: Path) -> list[Path]:
    """The lock files that have installed packages beside them. Of two for one folder, the likelier."""
    locks = [Path(name) for name in names if os.path.basename(name) in INSTALLERS]
    by_folder: dict[Path, Path] = {}
    for lock in sorted(locks, key=lambda lock: list(INSTALLERS).index(lock.name)):
        by_folder.setdefault(checkout / lock.with_name(INSTALLERS[lock.name].folder), lock)
    return [lock for folder, lock in by_folder.items() if is_filled(folder)]


def _is_newer_than_installed(lock: Path) -> bool:
    """As after an earlier landing, or a pull."""
    return (
        lock.lstat().st_mtime > installed_at(lock.with_name(INSTALLERS[lock.name].folder)) + _SAME_INSTALL_S
    )
