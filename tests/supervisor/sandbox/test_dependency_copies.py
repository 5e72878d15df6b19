import contextlib
import os

from bosun.supervisor.git.client import Git
from bosun.supervisor.processes.table import ProcessTable
from bosun.supervisor.sandbox import dependency_copies, layers
from bosun.supervisor.workspace.paths import Mirror


async def test_a_copy_that_failed_is_made_once_there_is_more_room(project, monkeypatch):
    project.write(".gitignore", "node_modules/\n")
    project.write("node_modules/pad/index.js")
    project.commit()
    (worktree := project.base / "side").mkdir()
    git = Git(ProcessTable(), worktree, project.env)
    copies = layers.Layers([Mirror(project.root, worktree)], git, contextlib.ExitStack())
    with monkeypatch.context() as full_disk:
        full_disk.setattr(dependency_copies, "free_bytes", lambda _: 0)
        with monkeypatch.context() as failing:
            failing.setattr(dependency_copies, "_COPY", ("/bin/false",))
            await copies.update(None)
        await copies.update(None)
        assert not os.listdir(worktree)
    await copies.update(None)
    assert (worktree / "node_modules/pad/index.js").exists()


async def test_a_mount_that_fails_with_the_worktree_away_is_tried_again(project):
    class Network:
        async def open(self):
            attempts.append(worktree.rename(project.base / "away"))
            raise FileNotFoundError

    project.write(".gitignore", "node_modules/\n")
    project.write("node_modules/pad/index.js")
    project.commit()
    (worktree := project.base / "side").mkdir()
    git, attempts = Git(ProcessTable(), worktree, project.env), []
    mounts = layers.Layers([Mirror(project.root, worktree)], git, contextlib.ExitStack())
    for _ in range(2):
        await mounts.update(Network())
        attempts[-1].rename(worktree)
    assert len(attempts) == 2 and not os.listdir(worktree / "node_modules")
