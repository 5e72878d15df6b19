"""Asking before a hook, or a setting that runs a program, stays in a repository."""

import os
from pathlib import Path

from msgspec.structs import replace

from ....protocol.events import Diff
from ....protocol.text import one_line, valid_text
from ...git.client import Repository, find_repository
from ...permissions.brokered import judge_installing
from ...permissions.git_config import Entry, unsafe_entries
from ...processes.environment import find_program
from ...sandbox.staged_hooks import Hook, read_hooks, write_hooks
from .prompts import Prompts

_MAX_SHOWN_BYTES = 20_000


async def approves_settings(
    prompts: Prompts, file: Path, entries: list[Entry], step: str | None = None
) -> bool:
    listed = ", ".join(f"{name} = {one_line(value)}" for name, value in entries)
    is_approved = await _approves(prompts, "a git setting", f"{listed} in {_shown(prompts, file)}", step)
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
                    await _review_new(prompts, folder)
            is_disposable = repository.git_dir == marker and await _is_only_a_clone(prompts, repository)
            (
                support.repositories.disposable.add
                if is_disposable
                else support.repositories.disposable.discard
            )(marker)


async def _is_only_a_clone(prompts: Prompts, repository: Repository) -> bool:
    git = replace(prompts.call.executor.git, folder=repository.top)
    has_approvals = (
        read_hooks(repository.git_dir / "hooks") or str(repository.git_dir / "config") in prompts.installed
    )
    return (
        not has_approvals and await git.read("rev-list", "-1", "--all", "--not", "--remotes", "--tags") == ""
    )


async def _review_new(prompts: Prompts, git_dir: Path) -> None:
    """What is not approved is renamed or unset, so that nothing is lost."""
    hooks = git_dir / "hooks"
    if str(hooks) not in prompts.installed and (found := read_hooks(hooks)):
        # First, since the question may be interrupted.
        hooks.rename(aside := git_dir / f"hooks.refused-{os.urandom(4).hex()}")
        if await _approves_hooks(prompts, hooks, dict(found)):
            aside.rename(hooks)
    git = prompts.call.executor.git
    for file in (git_dir / "config", git_dir / "config.worktree"):
        if str(file) in prompts.installed or not file.is_file():
            continue
        entries = await git.settings("--file", str(file)) or []
        if (unsafe := unsafe_entries(entries, str(file))) and (program := find_program("git", git.env)):
            file.rename(aside := file.with_name(f"{file.name}.refused-{os.urandom(4).hex()}"))
            for entry in (entry for entry in entries if entry not in unsafe):
                argv = [program, "config", "--file", str(file), "--add", *entry]
                await git.processes.read_output(argv, 1, env={}, cwd="/")
            if await approves_settings(prompts, file, unsafe):
                aside.replace(file)


async def _approves_hooks(prompts: Prompts, folder: Path, hooks: dict[str, Hook | None]) -> bool:
    def diff(name: str, hook: Hook | None) -> Diff:
        lines = hook.content[:_MAX_SHOWN_BYTES].decode(errors="replace").splitlines() if hook else []
        body = "".join(f"+{line}\n" for line in lines)
        return Diff("", _shown(prompts, folder / name), len(lines), 0, f"@@ -0,0 +1,{len(lines)} @@\n{body}")

    names = ", ".join(valid_text(name) + ("" if hook else " (removed)") for name, hook in hooks.items())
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
