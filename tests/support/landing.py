"""Landing a worktree, and what is left of it."""


def land(project, name):
    return project.bosun("land", name, "--json", "--permission-mode", "auto")


def worktrees(project):
    """Whatever is left of any: a folder, git's note of it, or a branch."""
    left = [*project.root.glob(".bosun/worktrees/[!.]*"), *project.root.glob(".git/worktrees/*")]
    return left + project.branches
