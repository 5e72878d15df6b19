"""Where a hook runs. One that runs code which the model can edit must have no more rights than the model."""

import os
from pathlib import Path

import msgspec

from ..sandbox.monorepo import monorepos_around
from ..sandbox.rights import resolve_paths
from ..settings.hooks import Hook, project_variables
from ..settings.project import SETTINGS_FOLDERS
from ..shell_analysis.project_code import ProjectCode
from .registry import HookContext


class Placement(msgspec.Struct, frozen=True):
    is_sandboxed: bool = False
    project_code: str = ""  # The first that it runs.
    scripts: tuple[Path, ...] = ()  # Its own, which the model cannot edit.
    writable: tuple[Path, ...] = ()  # By the model.
    has_inline_python: bool = False


async def place(hook: Hook, context: HookContext) -> Placement:
    if hook.handler.type == "http":
        return Placement()
    executor, folder = context.executor, context.executor.local_folder(hook.project)
    workspace = executor.workspace
    opened = resolve_paths(executor.settings.sandbox_write)
    opened += (one.root for one in monorepos_around(workspace.root, executor.sandbox.visibility.home))
    writable = (*workspace.folders, *workspace.hidden, *map(Path, opened))
    guarded = [one / name for one in (folder, *writable) for name in SETTINGS_FOLDERS]

    def is_editable(path: Path) -> bool:
        """A worktree lies in a settings folder, so the innermost decides."""
        holders = (one for one in Path(os.path.normpath(path)).parents if one in writable or one in guarded)
        return next(holders, None) in writable

    env = {**executor.env, **project_variables(folder), **hook.plugin_variables, "PWD": str(folder)}
    code = ProjectCode(hook.handler.command_line, folder, env, is_editable)
    is_editable_too = any(map(workspace.holds, code.scripts)) and await _lacks_guards(context)
    found = code.found or [script.name for script in code.scripts if is_editable_too]
    belongs_inside = bool(found) if hook.handler.sandbox is None else hook.handler.sandbox
    return Placement(
        belongs_inside and await executor.backend() is not None,
        next(iter(found), ""),
        tuple(code.scripts),
        writable,
        code.has_inline_python,
    )


async def _lacks_guards(context: HookContext) -> bool:
    """Under Landlock, a command can write to the settings folders."""
    backend = await context.executor.backend()
    return bool(backend and not backend.can_guard)
