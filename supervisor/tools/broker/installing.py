"""Asking before a hook, or a setting that runs a program, stays in a repository."""

import os
import stat
import tempfile
from pathlib import Path

import trio
from msgspec.structs import replace

from ....protocol.events import Diff
from ....protocol.text import one_line, valid_text
from ...git.client import Repository, find_repository
from ...permissions.brokered import judge_installing
from ...permissions.git_config import Entry, unsafe_entries
from ...processes.environment import find_program
from ...sandbox.git_controls import Controls, read_controls
from ...sandbox.staged_hooks import Hook, read_hooks, write_hooks
from .prompts import Prompts

_MAX_SHOWN_BYTES = 20_000


async def approves_settings(
    prompts: Prompts, file: Path, entries: list[Entry], step: str | None = None
) -> bool:
    is_approved = await _approves_entries(prompts, file, entries, step)
    if is_approved:
        prompts.installed.add(str(file))
    return is_approved


async def approves_file(prompts: Prompts, file: Path, step: str) -> bool:
    is_approved = await _approves(prompts, "a change in .git", f"{step} writes {_shown(prompts, file)}", step)
    if is_approved:
        prompts.installed.add(str(file.parent))
    return is_approved


async def review_repositories(prompts: Prompts, known: tuple[str, ...]) -> None:
    """After a command: the hooks that it has staged, and the repositories that it has made."""
    call = prompts.call
    support = call.executor.sandbox.brokers
    for staged in support.staged_hooks.values():
        if (changes := staged.take_changes()) and changes not in staged.refused:
            if await _approves_hooks(prompts, staged.real, changes):
                write_hooks(staged.real, changes)
            elif call.frontend.attendance != "nobody":
                staged.refused.append(changes)  # LFS would otherwise ask at each command.
    for marker in await support.repositories.markers(call.workspace):
        if str(marker) not in known and (repository := find_repository(marker.parent)):
            for folder in {repository.git_dir, repository.common_dir}:
                if call.workspace.holds(folder) and not any(map(folder.is_relative_to, known)):
                    await review_controls(prompts, folder, Controls({}, {}))
            is_disposable = repository.git_dir == marker and await _is_only_a_clone(prompts, repository)
            (
                support.repositories.disposable.add
                if is_disposable
                else support.repositories.disposable.discard
            )(marker)


async def _is_only_a_clone(prompts: Prompts, repository: Repository) -> bool:
    git = replace(prompts.call.executor.git, folder=repository.top)
    config = repository.git_dir / "config"
    has_approvals = read_hooks(repository.git_dir / "hooks") or unsafe_entries(
        await git.settings("--file", str(config)) or [], str(config)
    )
    return (
        not has_approvals and await git.read("rev-list", "-1", "--all", "--not", "--remotes", "--tags") == ""
    )


async def review_controls(prompts: Prompts, git_dir: Path, known: Controls, *, asks: bool = True) -> None:
    """Puts back the known ones, and then asks, since the question may be interrupted.

    What is not approved stays under another name, so that nothing is lost. The rest becomes known.
    """
    hooks = git_dir / "hooks"
    for folder in (git_dir, hooks):
        if folder.is_dir() and not (folder.is_symlink() or os.access(folder, os.R_OK | os.W_OK | os.X_OK)):
            folder.chmod(folder.stat().st_mode | stat.S_IRWXU)  # Git runs hooks that cannot be listed.
    now = read_controls(git_dir)
    new_hooks = dict(now.hooks.items() - known.hooks.items()) if str(hooks) not in prompts.installed else {}
    aside: dict[Path, Path] = {}
    unsafe: dict[Path, list[Entry]] = {}
    with trio.CancelScope(shield=True):
        if new_hooks:
            aside[hooks] = _set_aside(hooks)
            write_hooks(hooks, dict(known.hooks))
        for name, _ in now.configs.items() - known.configs.items():
            file = git_dir / name
            if str(file) not in prompts.installed and (found := await _disarm(prompts, file, known, aside)):
                unsafe[file] = found
    for path, kept in aside.items():
        if not asks:
            shown = _shown(prompts, kept)
            await prompts.report(f"A command's change to git's hooks or settings was moved to {shown}.")
        elif path == hooks and await _approves_hooks(prompts, hooks, dict(new_hooks)):
            write_hooks(git_dir, {"hooks": None})
            kept.rename(hooks)
            known.hooks.update(new_hooks)
        elif path != hooks and await _approves_entries(prompts, path, unsafe[path], None):
            kept.replace(path)
            known.configs[path.name] = now.configs[path.name]


async def _disarm(prompts: Prompts, file: Path, known: Controls, aside: dict[Path, Path]) -> list[Entry]:
    """Gives the new settings that may run a program, after taking them out."""
    git, old = prompts.call.executor.git, known.configs.get(file.name)
    entries = await git.settings("--file", str(file)) or []
    if old:
        with tempfile.NamedTemporaryFile(dir=prompts.call.journal.folder) as copy:
            Path(copy.name).write_bytes(b"" if old.is_link else old.content)
            earlier = await git.settings("--file", copy.name) or []
        entries = [entry for entry in entries if entry not in earlier]
    unsafe = unsafe_entries(entries, str(file))
    if file.is_symlink():  # What it leads to can be edited later.
        unsafe = [("a link", os.readlink(file)), *entries]
    if unsafe and (program := find_program("git", git.env)):
        aside[file] = _set_aside(file)
        write_hooks(file.parent, {file.name: old})
        for entry in (entry for entry in entries if entry not in unsafe):
            argv = [program, "config", "--file", str(file), "--add", *entry]
            await git.processes.read_output(argv, 1, env={}, cwd="/")
    return unsafe


def _set_aside(path: Path) -> Path:
    return path.rename(path.with_name(f"{path.name}.refused-{os.urandom(4).hex()}"))


async def _approves_entries(prompts: Prompts, file: Path, entries: list[Entry], step: str | None) -> bool:
    listed = ", ".join(f"{name} = {one_line(value)}" for name, value in entries)
    return await _approves(prompts, "a git setting", f"{listed} in {_shown(prompts, file)}", step)


async def _approves_hooks(prompts: Prompts, folder: Path, hooks: dict[str, Hook | None]) -> bool:
    def diff(name: str, hook: Hook | None) -> Diff:
        lines = hook.content[:_MAX_SHOWN_BYTES].decode(errors="replace").splitlines() if hook else []
        body = "".join(f"+{line}\n" for line in lines)
        return Diff("", _shown(prompts, folder / name), len(lines), 0, f"@@ -0,0 +1,{len(lines)} @@\n{body}")

    names = ", ".join(
        valid_text(name or "a link") + ("" if hook else " (removed)") for name, hook in hooks.items()
    )
    diffs = tuple(diff(name, hook) for name, hook in hooks.items() if hook)
    return await _approves(
        prompts, "installing git hooks", f"{names} in {_shown(prompts, folder)}", None, diffs
    )


async def _approves(
    prompts: Prompts, what: str, subject: str, step: str | None, diffs: tuple[Diff, ...] = ()
) -> bool:
    policy = await prompts.policy()
    commands = [step] if step else []
    # A rule for `pre-commit *` must not cover `pre-commit run; sh plant.sh`.
    if (script := prompts.call.facts and prompts.call.facts.script) and sum(
        bool(part.not_a_read) for part in script.parts
    ) == 1:
        commands += [part.text for part in script.parts if part.not_a_read]
    return await prompts.permits(judge_installing(subject, commands, policy), policy, what, subject, diffs)


def _shown(prompts: Prompts, path: Path) -> str:
    return prompts.call.workspace.show(path)
