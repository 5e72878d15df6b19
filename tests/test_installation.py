"""bosun as users install and update it."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig

import pytest

from bosun.protocol import __version__
from support.model import calls, runs
from support.source import commit, copy_of_the_source, run

pytestmark = [pytest.mark.skipif(not shutil.which("uv"), reason="needs uv"), pytest.mark.timeout(600)]


def for_installers(project):
    """They need the machine's own caches and index."""
    return os.environ | {"BOSUN_HOME": str(project.state), "UV_PYTHON": sys.executable}


@pytest.fixture
def source(tmp_path):
    return copy_of_the_source(tmp_path / "source")


@pytest.fixture
def venv(project, tmp_path):
    """It borrows the suite's packages, pip and setuptools too, which saves installing and compiling them."""
    project.env = for_installers(project)
    run("uv", "venv", folder := tmp_path / "venv", env=project.env)
    [packages] = folder.glob("lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    (folder / "uv.toml").write_text("[pip]\nno-deps = true\nno-build-isolation = true\n")
    project.env |= {"PIP_NO_BUILD_ISOLATION": "0", "PIP_NO_COMPILE": "0"}  # pip reads 0 as yes here.
    project.env["UV_PYTHON"] = str(folder)
    project.program = [folder / "bin/bosun"]
    return folder


def rename_a_module(source):
    (source / "ui/harbor.py").rename(source / "ui/novelty.py")
    commit(source)


def has_the_renamed_module(folder):
    return list(folder.glob("**/bosun/ui/novelty.py")) and not list(folder.glob("**/bosun/ui/harbor.py"))


def release(source, version):
    path = source / "protocol/__init__.py"
    path.write_text(re.sub(r'__version__ = ".*"', f'__version__ = "{version}"', path.read_text()))
    commit(source)


def test_a_uv_tool_works_in_a_project_whose_names_clash_and_is_updated(project, model, source, tmp_path):
    places = {"UV_TOOL_DIR": str(tmp_path / "tools"), "UV_TOOL_BIN_DIR": str(tmp_path / "bin")}
    run("uv", "tool", "install", f"git+file://{source}", env=for_installers(project) | places)
    project.program = [tmp_path / "bin/bosun"]
    away = source.rename(tmp_path / "away")

    for name in ("ui/__init__.py", "workers/__init__.py", "bosun/__init__.py", "msgpack.py", "trio.py"):
        project.write(name, "raise SystemExit('the project was imported')\n")
    project.env["PYTHONPATH"] = ""
    edit = calls("edit_file", path="README.md", old_string="Hello", new_string="Bye")
    assert project.task(edit, runs("cat README.md"), calls("grep_files", pattern="Bye")).code == 0
    assert model.results[1:] == ["Bye.", "README.md:1:Bye."]
    shutil.rmtree(project / "bosun")
    project.env["PYTHONPATH"] = "."
    assert project.task(runs("echo $PYTHONPATH")).code == 0 and model.results == ["."]

    project.env = for_installers(project)
    assert (done := project.bosun("update")).code == 1 and str(source) in done.err
    away.rename(source)
    assert project.bosun("update", "--check").code == 0
    rename_a_module(source)
    assert project.bosun("update", "--check").code == 10
    assert project.bosun("update").code == 0 and has_the_renamed_module(tmp_path / "tools")


def test_pip_updates_what_pip_installed(project, source, venv):
    run(venv / "bin/python", "-m", "pip", "install", "--no-deps", f"git+file://{source}", env=project.env)
    rename_a_module(source)
    assert project.bosun("update").code == 0 and has_the_renamed_module(venv)
    assert "up to date" in project.bosun("update").out


def test_auto_update_takes_patches_once_a_day_and_not_under_a_running_bosun(project, source, venv, terminal):
    run("uv", "pip", "install", source, cwd=venv, env=project.env)
    patch = f"{__version__.rpartition('.')[0]}.99"

    def after_a_session():
        screen = terminal("--plain", columns=200)
        screen.see("/help lists")
        screen.send("/quit")
        screen.wait_for_exit()
        return screen.text

    assert "up to date" in project.bosun("update").out
    rename_a_module(source)
    release(source, patch)
    assert "available" not in after_a_session()
    project.configure(auto_update="install")
    other = project.start("acp", stdin=subprocess.PIPE)
    assert f"running elsewhere (pid {other.pid})" in after_a_session() and project.wait(other).code == 0
    assert "available" not in after_a_session()
    (project.state / "update-checked").unlink()
    assert "Updated." in after_a_session() and has_the_renamed_module(venv)
    release(source, "99.0")
    (project.state / "update-checked").unlink()
    assert "`bosun update` installs it" in after_a_session() and patch in project.bosun("--version").out
    shutil.rmtree(source)
    assert (done := project.bosun("update")).code == 1 and str(source) in done.err


def test_a_checkout_is_told_to_pull(project):
    done = project.bosun("update")
    assert done.code == 1 and "git pull" in done.err
