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
        project.write(project.base / "bin/task", f"#!/bin/sh\n{code}\n").chmod(0o755)
        project.env["PATH"] = f"{project.base}/bin:{project.env['PATH']}"
        run.finished = project.task(runs("task"), mode=mode)
        return run.finished.events("tool_result", "tool_denied")[0].get("content", "")

    return run
