import sys
from pathlib import Path

import pytest

from bosun.supervisor.processes.environment import command_environment, find_program
from support.model import runs

UNDER_UV_RUN = {
    "UV_RUN_RECURSION_DEPTH": "1",
    "VIRTUAL_ENV": sys.prefix,
    "PATH": f"{sys.prefix}/bin:/usr/bin",
}


def test_commands_do_not_get_bosuns_own_virtual_environment():
    env = command_environment(UNDER_UV_RUN, Path("/somewhere/else"))
    assert env["PATH"] == "/usr/bin" and "VIRTUAL_ENV" not in env


def test_a_virtual_environment_of_the_workspace_is_the_users():
    assert command_environment(UNDER_UV_RUN, Path(sys.prefix).parent)["VIRTUAL_ENV"] == sys.prefix


def test_a_program_in_the_current_folder_is_never_picked(tmp_path, monkeypatch):
    (tmp_path / "git").touch(0o755)
    monkeypatch.chdir(tmp_path)
    assert find_program("git", {"PATH": ".::/nowhere"}) is None


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")
def test_when_memory_runs_out_the_kernel_prefers_a_command_to_bosun(project, model):
    project.task(runs("cat /proc/self/oom_score_adj"))
    assert model.results == ["800"]
