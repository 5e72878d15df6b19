import os
import subprocess

import pytest

from bosun.supervisor.git.client import find_repository
from bosun.supervisor.worktrees.records import Records

_OLDER = os.environ.get("BOSUN_TEST_OLDER_GIT")


@pytest.fixture(params=["", *filter(None, [_OLDER])], ids=lambda folder: "older" if folder else "installed")
def any_git(request, project):
    project.env["PATH"] = os.pathsep.join(filter(None, [request.param, project.env["PATH"]]))


@pytest.fixture
def side(project):
    """Makes a worktree as a session that ran this command would leave it, at far less cost."""

    def make(name, command, task="do the task"):
        folder = project.write(".bosun/worktrees/.gitignore", "*\n").with_name(name)
        project.git("worktree", "add", "-qb", f"bosun/{name}", folder)
        Records(project.state, find_repository(project.root)).begin(name, "main", task)
        subprocess.run(["sh", "-ec", command], cwd=folder, env=project.env, check=True)
        return folder

    return make
