import contextlib
import shutil
import signal
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

from support.front_end import FrontEnd
from support.model import Model
from support.processes import Escapists
from support.project import Project
from support.terminal import Terminal

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# A shell starts its background jobs with SIGINT ignored, and bosun would inherit that from pytest.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def model():
    with Model() as server:
        yield server
    assert not server.faults


@pytest.fixture
def project(model):
    # Not in /tmp, which the sandbox replaces: a home there would be hidden by accident.
    base = Path(tempfile.mkdtemp(prefix="bosun-test-", dir="/var/tmp")).resolve()
    with contextlib.closing(Project(base, model)) as made:
        yield made
    shutil.rmtree(base, ignore_errors=True)


@pytest.fixture
def escapists():
    if not shutil.which("setsid"):
        pytest.skip("needs the setsid program")
    with contextlib.closing(Escapists()) as made:
        yield made


@pytest.fixture
def closing():
    with contextlib.ExitStack() as stack:
        yield lambda thing: stack.enter_context(contextlib.closing(thing))


@pytest.fixture
def front_end(project, closing):
    def connect(resume_latest=False, **overrides):
        return closing(FrontEnd(project, overrides=overrides, resume_latest=resume_latest)).started()

    return connect


@pytest.fixture
def terminal(project, closing):
    return lambda *arguments, **options: closing(Terminal(project, *arguments, **options))
