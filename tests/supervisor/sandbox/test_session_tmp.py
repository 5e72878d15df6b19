import os
import re
import shlex
import shutil
import tempfile
import time
from pathlib import Path

import pytest
from PIL import Image

from support.model import calls, runs
from support.processes import works_here
from support.waiting import until

FILL = "head -c 40000000 /dev/zero > $TMPDIR/big"


@pytest.fixture
def small_disk(project, backend):
    """For bosun's home, in a mount namespace that ends with the run."""
    if not works_here("unshare", "-rm", "true"):
        pytest.skip("needs user namespaces")
    state, settings = (shlex.quote(str(one)) for one in (project.state, project.base / "settings.json"))
    shutil.copy(project.state / "settings.json", project.base)
    script = f'mount -t tmpfs -o size=24m none {state} && cp {settings} {state} && exec "$@"'
    project.program = ["unshare", "-rm", "sh", "-c", script, "sh", *project.program]


@pytest.mark.parametrize("backend", ["bubblewrap"], indirect=True)
def test_a_tmp_that_a_command_or_a_job_fills_is_survived_and_can_be_emptied(project, model, small_disk):
    fill, empty = runs(f"{FILL}; seq 30000; echo x >> changed"), runs("rm $TMPDIR/big; echo y >> changed")
    in_background = (
        runs(f"(until [ -e go ]; do sleep .05; done; {FILL}; touch full; sleep 60) &"),
        runs("touch go; until [ -e full ]; do sleep .05; done; seq 3000"),
        runs("rm $TMPDIR/big"),
    )
    run = project.task(fill, empty, fill, fill, empty, runs("mktemp"), *in_background)
    assert run.code == 0 and str(project.state / "tmp") in model.results[0]
    failed = [one["is_error"] for one in run.events("tool_result")]
    assert failed[:6] == [True, False, True, True, False, False]
    assert "is full" in model.results[-2] and model.results[-1] == "(no output)"


@pytest.mark.parametrize(
    ("backend", "job"), [("landlock", ""), ("bubblewrap", "sleep 60 &")], indirect=["backend"]
)
def test_a_run_that_ends_on_a_full_disk_has_failed(project, small_disk, job):
    assert project.task(runs(f"{job} {FILL}")).code == 1


def test_an_old_tmp_is_removed_only_once_its_session_has_closed(project, model, front_end, bubblewrap):
    ui = front_end(permission="auto")
    model.script(runs("touch $TMPDIR/kept"))
    ui.ask()
    [kept] = project.state.glob("tmp/*/kept")
    last_week = (time.time() - 8 * 86_400,) * 2
    os.utime(kept.parent, last_week)
    project.task(runs("touch a"))
    assert kept.exists()
    ui.close()
    ui.process.wait()
    os.utime(kept.parent, last_week)
    front_end()
    until(lambda: not kept.parent.exists())


def test_a_tmp_that_was_removed_is_made_again(project, model, front_end, bubblewrap):
    ui = front_end(permission="auto")
    for _ in range(2):
        model.script(runs("touch $TMPDIR/a && echo made"))
        ui.ask()
        assert model.results[-1] == "made"
        shutil.rmtree(project.state / "tmp")


@pytest.mark.parametrize(
    ("backend", "is_project_in_tmp"), [("landlock", False), ("bubblewrap", True)], indirect=["backend"]
)
def test_file_tools_and_commands_share_it(project, model, backend, is_project_in_tmp):
    with (
        tempfile.TemporaryDirectory(dir="/tmp") as base,
        tempfile.NamedTemporaryFile("w", dir="/tmp") as theirs,
    ):
        if is_project_in_tmp:
            project.root = Path(base, "project")
            project.write("a", "x")
        print("walrus of the user", file=theirs, flush=True)
        name, outside = os.path.basename(theirs.name), project.write(project.base / "outside", "kept")
        Image.new("RGB", (3, 2)).save(project.root / "p.png")
        run = project.task(
            calls("write_file", path=theirs.name, content="walrus 1\n"),
            runs(f"cp p.png $TMPDIR; cd $TMPDIR; cat {name}; echo walrus 2 > b; ln -s {outside} link"),
            calls("edit_file", path="$TMPDIR/b", old_string="2", new_string="3"),
            calls("grep_files", pattern="walrus", path="/tmp"),
            calls("read_file", path="/tmp/p.png"),
            calls("edit_file", path="/tmp/link", old_string="kept", new_string="lost"),
            calls("write_file", path="../beside", content=""),
            calls("write_file", path=str(project.root.parent / "beside"), content=""),
            calls("remove_path", path="/tmp"),
        )
        assert Path(theirs.name).read_text() == "walrus of the user\n" and outside.read_text() == "kept"
    failed = [one["is_error"] for one in run.events("tool_result")]
    assert failed == [False] * 5 + [True] * 4, model.results
    written, printed, _, found, picture = model.results[:5]
    assert (f"$TMPDIR/{name}" in written) == (backend == "landlock") and printed == "walrus 1"
    assert re.findall("walrus.*", found) == ["walrus 3", "walrus 1"] and "3x2" in picture
