"""Worktrees and helpers' branches with work on them, and landing those."""

from .model import delegates, runs


def side(project, name, command):
    assert project.task(runs(command), flags=["--worktree", name]).code == 0
    return project / f".bosun/worktrees/{name}"


def helper_branch(project, command):
    project.model.script_for("rework", runs(command))
    project.task(delegates("rework", isolate=True))
    project.model._by_task.clear()
    [branch] = project.branches
    return branch


def land(project, name):
    return project.bosun("land", name, "--json", "--permission-mode", "auto")


def worktrees(project):
    """Whatever is left of any: a folder, git's note of it, or a branch."""
    left = [*project.root.glob(".bosun/worktrees/[!.]*"), *project.root.glob(".git/worktrees/*")]
    return left + project.branches
