import functools
import os
import sys

import pytest

from support.model import runs


@pytest.fixture(autouse=True)
def python(project):
    project.env["PYTHON"] = os.path.realpath(sys.executable)


@pytest.fixture
def script(project):
    """Runs shell code from a file, so that the gate cannot read it. Gives what the model is told."""

    def run(code, mode="sandboxed"):
        project.install("task", code)
        run.finished = project.task(runs("task"), mode=mode)
        return run.finished.events("tool_result", "tool_denied")[0].get("content", "")

    return run


@pytest.fixture
def next_script(project, model, front_end):
    """Like `script`, but each is a turn of one session."""
    session = functools.cache(lambda mode: front_end(attendance="nobody", permission=mode))

    def run(code, mode="sandboxed"):
        project.install("task", f"touch $TMPDIR/began\n{code}")
        model.script(runs("task"))
        session(mode).ask()
        [began] = project.state.glob("tmp/*/began")
        began.unlink()
        return model.results[-1]

    return run
