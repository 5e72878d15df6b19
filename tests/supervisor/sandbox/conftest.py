import functools
import subprocess

import pytest
import trio

from bosun.supervisor.processes.environment import command_environment
from bosun.supervisor.processes.profile import Access
from bosun.supervisor.processes.table import ProcessTable
from bosun.supervisor.sandbox.folders import SandboxDirs
from bosun.supervisor.sandbox.sandbox import Sandbox
from bosun.supervisor.settings.schema import Settings
from bosun.supervisor.workspace.credentials import Credentials
from bosun.supervisor.workspace.paths import Workspace


@pytest.fixture
def confined(project, backend, closing, monkeypatch):
    """Runs shell code in a command's real sandbox, without a gate, worker or broker. Gives its output."""
    monkeypatch.setenv("HOME", str(project.home))

    @functools.cache
    def sandbox_for(_settings):
        own = SandboxDirs(project.state, project.root, project.state / "sessions/only")
        return closing(Sandbox(project.env, Credentials(project.env, project.state), own, ProcessTable()))

    async def run(code, **values):
        sandbox, settings = sandbox_for(repr(values)), Settings(**values)
        access = Access(writes=True, is_command=True)
        profile = await sandbox.profile(access, settings, Workspace(project.root))
        assert sandbox.name.lower() == backend
        launch = sandbox.launch(profile)
        done = await trio.run_process(
            [*launch.argv, "/bin/sh", "-c", code],
            cwd=project.root,
            env=sandbox.environment(command_environment(project.env, project.root), profile, settings),
            pass_fds=launch.descriptors,
            capture_stdout=True,
            stderr=subprocess.STDOUT,
            check=False,
        )
        return done.stdout.decode()

    return run
