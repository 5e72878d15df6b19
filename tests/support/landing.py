"""Making a worktree or a helper's branch without a session, landing it, and what is left of it."""

import subprocess

import trio

from bosun.supervisor.git.client import Git, find_repository
from bosun.supervisor.processes.table import ProcessTable
from bosun.supervisor.workspace.credentials import Credentials
from bosun.supervisor.worktrees.isolation import WorktreeSource, isolated
from bosun.supervisor.worktrees.records import Records


def make_worktree(project, name, command="", task="do the task"):
    """As a session that ran this command would leave it."""
    folder = project.write(".bosun/worktrees/.gitignore", "*\n").with_name(name)
    project.git("worktree", "add", "-qb", f"bosun/{name}", folder)
    Records(project.state, find_repository(project.root)).begin(name, "main", task)
    _run(project, command, folder)
    return folder


def work_in_isolation(project, command, parent=None):
    """As an isolated helper that ran this command would. Gives its `Isolation`, which has ended."""

    async def work():
        git = Git(ProcessTable(), parent or project.root, project.env)
        source = WorktreeSource(git, Credentials(project.env, project.home), project.state, ())
        async with isolated(source, "engineer-1", "rework") as isolation:
            await isolation.begin(None)
            _run(project, command, isolation.mirror.copy)
        return isolation

    return trio.run(work)


def helpers_branch(project, command, parent=None):
    return work_in_isolation(project, command, parent).work.branch


def _run(project, command, folder):
    subprocess.run(["sh", "-ec", command], cwd=folder, env=project.env, check=True)


def land(project, name):
    return project.bosun("land", name, "--json", "--permission-mode", "auto")


def worktrees(project):
    """Whatever is left of any: a folder, git's note of it, or a branch."""
    left = [*project.root.glob(".bosun/worktrees/[!.]*"), *project.root.glob(".git/worktrees/*")]
    return left + project.branches
