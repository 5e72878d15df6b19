"""The package as users get it, run from a project whose names clash with ours."""

import shutil
import sys

import pytest

from support.model import calls, runs
from support.source import copy_of_the_source, run

pytestmark = [pytest.mark.skipif(not shutil.which("uv"), reason="needs uv"), pytest.mark.timeout(600)]


@pytest.mark.parametrize("way", ["wheel", "git"])
def test_an_installed_bosun_does_a_task(project, model, tmp_path, way):
    copy, venv = copy_of_the_source(tmp_path / "source"), tmp_path / "venv"
    if way == "wheel":
        run("uv", "build", "--wheel", cwd=copy)
        [package] = copy.glob("dist/*.whl")
    else:
        package = f"git+file://{copy}"
    run("uv", "venv", "--python", sys.executable, venv, cwd=tmp_path)
    run("uv", "pip", "install", "--python", venv, package, cwd=tmp_path)
    shutil.rmtree(copy)

    for name in ("ui/__init__.py", "workers/__init__.py", "bosun/__init__.py", "msgpack.py", "trio.py"):
        project.write(name, "raise SystemExit('the project was imported')\n")
    project.env["PYTHONPATH"] = ""
    project.program = [venv / "bin" / "bosun"]
    edit = calls("edit_file", path="README.md", old_string="Hello", new_string="Bye")
    assert project.task(edit, runs("cat README.md"), calls("grep_files", pattern="Bye")).code == 0
    assert model.results[1:] == ["Bye.", "README.md:1:Bye."]

    shutil.rmtree(project / "bosun")
    project.env["PYTHONPATH"] = "."
    assert project.task(runs("echo $PYTHONPATH")).code == 0 and model.results == ["."]
