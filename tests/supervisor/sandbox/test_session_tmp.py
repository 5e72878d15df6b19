import os
import shlex
import shutil
import time

import pytest

from support.model import runs
from support.processes import works_here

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


def test_a_full_tmp_is_the_commands_error_and_can_be_emptied(project, model, small_disk):
    fill, empty = runs(f"{FILL}; seq 30000; echo x >> changed"), runs("rm $TMPDIR/big; echo y >> changed")
    run = project.task(fill, empty, fill, fill, empty, runs("mktemp"))
    assert run.code == 0 and str(project.state / "tmp") in model.results[0]
    assert [one["is_error"] for one in run.events("tool_result")] == [True, False, True, True, False, False]


def test_a_background_job_that_fills_it_is_survived(project, model, small_disk):
    run = project.task(
        runs(f"(until [ -e go ]; do sleep .05; done; {FILL}; touch full; sleep 60) &"),
        runs("touch go; until [ -e full ]; do sleep .05; done; seq 3000"),
        runs("rm $TMPDIR/big"),
    )
    assert run.code == 0 and "is full" in model.results[1] and model.results[2] == "(no output)"


def test_an_old_tmp_is_removed_only_once_its_session_has_closed(project, model, front_end, backend):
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
    project.task(runs("touch b"))
    assert os.listdir(project.state / "tmp") == ["empty"]


def test_a_tmp_that_was_removed_is_made_again(project, model, front_end, backend):
    ui = front_end(permission="auto")
    for _ in range(3):
        model.script(runs("touch $TMPDIR/a && echo made"))
        ui.ask()
        assert model.results[-1] == "made"
        shutil.rmtree(project.state / "tmp")
