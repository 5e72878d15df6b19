import os
import re
import shutil
import subprocess
import sys
import tomllib

import pytest

from bosun.protocol import __version__
from support.source import SOURCE, commit, copy_of_the_source, run

pytestmark = [pytest.mark.skipif(not shutil.which("uv"), reason="needs uv"), pytest.mark.timeout(600)]

BUILD_REQUIRES = tomllib.loads((SOURCE / "pyproject.toml").read_text())["build-system"]["requires"]


def install(project, folder, installer, source):
    """With the machine's own caches and index, which the installer needs again for the update."""
    env = project.env = os.environ | {"BOSUN_HOME": str(project.state), "UV_PYTHON": sys.executable}
    if installer == "uv tool":
        places = {"UV_TOOL_DIR": str(folder / "tools"), "UV_TOOL_BIN_DIR": str(folder / "bin")}
        run("uv", "tool", "install", source, env=env | places)
    else:
        # Each build would otherwise install and compile a setuptools of its own. pip reads 0 as yes here.
        env |= {"UV_NO_BUILD_ISOLATION": "1", "PIP_NO_BUILD_ISOLATION": "0", "PIP_NO_COMPILE": "0"}
        run("uv", "venv", "--seed", folder, env=env)
        needs = ["-r", SOURCE / "pyproject.toml", *BUILD_REQUIRES]
        run("uv", "pip", "install", "--python", folder, *needs, env=env)
        pip = [folder / "bin/python", "-m", "pip"] if installer == "pip" else ["uv", "pip"]
        run(*pip, "install", "--no-deps", source, env=env | {"UV_PYTHON": str(folder)})
    project.program = [folder / "bin/bosun"]


def release(source, version):
    path = source / "protocol/__init__.py"
    path.write_text(re.sub(r'__version__ = ".*"', f'__version__ = "{version}"', path.read_text()))
    commit(source)


@pytest.mark.parametrize(
    ("installer", "scheme"), [("uv tool", "git+file://"), ("pip", "git+file://"), ("uv pip", "")]
)
def test_an_update_comes_from_where_bosun_did(project, tmp_path, installer, scheme):
    source = copy_of_the_source(tmp_path / "source")
    install(project, tmp_path / "place", installer, f"{scheme}{source}")
    assert project.bosun("update", "--check").code == 0
    (source / "ui/harbor.py").rename(source / "ui/novelty.py")
    commit(source)
    assert project.bosun("update", "--check").code == 10
    assert project.bosun("update").code == 0 and list(tmp_path.glob("place/**/bosun/ui/novelty.py"))
    assert (
        not list(tmp_path.glob("place/**/bosun/ui/harbor.py")) and "up to date" in project.bosun("update").out
    )
    shutil.rmtree(source)
    assert (done := project.bosun("update")).code == 1 and str(source) in done.err


def test_auto_update_takes_patches_once_a_day_and_not_under_a_running_bosun(project, tmp_path, terminal):
    source = copy_of_the_source(tmp_path / "source")
    install(project, tmp_path / "place", "uv pip", str(source))
    patch = f"{__version__.rpartition('.')[0]}.99"

    def after_a_session():
        screen = terminal("--plain", columns=200)
        screen.see("/help lists")
        screen.send("/quit")
        screen.wait_for_exit()
        return screen.text

    release(source, patch)
    assert "available" not in after_a_session()
    project.configure(auto_update="install")
    other = project.start("acp", stdin=subprocess.PIPE)
    assert f"running elsewhere (pid {other.pid})" in after_a_session() and project.wait(other).code == 0
    assert "available" not in after_a_session()
    (project.state / "update-checked").unlink()
    assert "Updated." in after_a_session()
    release(source, "99.0")
    (project.state / "update-checked").unlink()
    assert "`bosun update` installs it" in after_a_session() and patch in project.bosun("--version").out


def test_a_checkout_is_told_to_pull(project):
    run = project.bosun("update")
    assert run.code == 1 and "git pull" in run.err
