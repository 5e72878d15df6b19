import functools
import os
import sys

import pytest

from support.model import runs


@pytest.fixture(autouse=True)
def python(project):
    project.env["PYTHON"] = os.path.realpath(sys.executable)


@pytest.fixture
def scripts(project):
    """One run of pieces of shell code, each from a file that the gate cannot read. Gives what each told."""

    def run(*codes, mode="sandboxed"):
        for number, code in enumerate(codes):
            project.install(f"task{number}", code)
        run.finished = project.task(*(runs(f"task{number}") for number in range(len(codes))), mode=mode)
        return [one.get("content", "") for one in run.finished.events("tool_result", "tool_denied")]

    return run


@pytest.fixture
def next_script(project, model, front_end):
    """Like `scripts`, but each is a turn of one session."""
    session = functools.cache(lambda mode: front_end(attendance="nobody", permission=mode))

    def run(code, mode="sandboxed"):
        project.install("task", f"touch $TMPDIR/began\n{code}")
        model.script(runs("task"))
        session(mode).ask()
        [began] = project.state.glob("tmp/*/began")
        began.unlink()
        return model.results[-1]

    return run
