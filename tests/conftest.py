import contextlib
import gc
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

from bosun.protocol.system import landlock as kernel_landlock
from bosun.supervisor.processes.find_browser import find_browser
from support.agent import Agent
from support.front_end import FrontEnd
from support.live import Live
from support.model import Model
from support.processes import Escapists, works_here
from support.project import Project
from support.site import Site
from support.terminal import Terminal

# It is no part of the suite unless it is given a server.
collect_ignore = [] if os.environ.get("BOSUN_TEST_BASE_URL") else ["supervisor/providers/test_live.py"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# A shell starts its background jobs with SIGINT ignored, and bosun would inherit that from pytest.
signal.signal(signal.SIGINT, signal.default_int_handler)

# Likewise SIGHUP under nohup. A handler keeps pytest alive too, and is not inherited.
if signal.getsignal(signal.SIGHUP) is signal.SIG_IGN:
    signal.signal(signal.SIGHUP, lambda *_: None)

# Container images often set it, and then each start of a fresh install compiles every library again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False


def pytest_sessionstart(session):
    """A confined worker cannot save bytecode, and compiling at each start would double the time of the
    suite."""
    if not hasattr(session.config, "workerinput"):
        subprocess.run([sys.executable, "-E", "-m", "bosun.workers.precompile"], check=True)


def pytest_collection_modifyitems(items):
    """The longest go first, so that no core is idle at the end."""
    items.sort(key=lambda test: not test.get_closest_marker("timeout"))


def pytest_collection_finish():
    gc.freeze()  # Each full collection would otherwise walk all modules and all tests.


def pytest_xdist_auto_num_workers():
    """A test spends much of its time waiting for processes, so one for each core would leave them idle."""
    return (os.cpu_count() or 1) + 2


def pytest_addoption(parser):
    parser.addoption("--update-snapshots", action="store_true", help="Save the screens as they are now.")
    parser.addoption(
        "--whole-program", action="store_true", help="Start the installed command in every test."
    )


def pytest_configure(config):
    config.addinivalue_line("markers", "whole_program: a fork of a warm process would prove less")


def serve_a_model():
    with Model() as server:
        yield server
    assert not server.faults


model = pytest.fixture(serve_a_model, name="model")
other_model = pytest.fixture(serve_a_model, name="other_model")


@pytest.fixture(scope="session")
def agent():
    with contextlib.closing(Agent()) as made:
        yield made


def needs_the_whole_program(test):
    return test.config.getoption("--whole-program") or test.get_closest_marker("whole_program")


@pytest.fixture
def project(model, request):
    agent = None if needs_the_whole_program(request.node) else request.getfixturevalue("agent")
    # Not in /tmp, which the sandbox replaces: a home there would be hidden by accident.
    base = Path(tempfile.mkdtemp(prefix="bosun-test-", dir="/var/tmp")).resolve()
    with contextlib.closing(Project(base, model, agent)) as made:
        yield made
    shutil.rmtree(base, ignore_errors=True)


@pytest.fixture
def nowhere():
    """An address of ours at which nothing listens."""
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{deaf.getsockname()[1]}"


@pytest.fixture
def no_servers(project, nowhere):
    """For whatever looks for local servers: it must not find those of the machine."""
    endpoints = dict.fromkeys(("ollama", "llamacpp", "lmstudio", "custom"), nowhere)
    project.configure(endpoints=endpoints)
    return endpoints


@pytest.fixture
def bubblewrap():
    if not works_here("bwrap", "--ro-bind", "/", "/", "--unshare-all", "--proc", "/proc", "true"):
        pytest.skip("needs bubblewrap, and user namespaces")


@pytest.fixture
def landlock(project):
    """A machine that refuses user namespaces."""
    if kernel_landlock.version() < kernel_landlock.MOVES_SINCE:
        pytest.skip("needs a kernel with Landlock")
    project.install("bwrap", "echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1")


@pytest.fixture(params=["bubblewrap", "landlock"])
def backend(request):
    request.getfixturevalue(request.param)
    return request.param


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
def site(closing):
    return closing(Site())


@pytest.fixture
def other_site(closing):
    return closing(Site())


@pytest.fixture
def chromium():
    if not find_browser({"PATH": os.environ["PATH"]}):
        pytest.skip("needs Chromium, Chrome or Edge")


@pytest.fixture
def front_end(project, closing):
    def connect(resume_latest=False, attendance="present", waits=True, **overrides):
        ui = closing(
            FrontEnd(project, overrides=overrides, resume_latest=resume_latest, attendance=attendance)
        )
        return ui.started() if waits else ui

    return connect


@pytest.fixture
def live(project, closing):
    return closing(Live(project))


@pytest.fixture
def terminal(project, closing):
    return lambda *arguments, **options: closing(Terminal(project, *arguments, **options))


@pytest.fixture
def tui(terminal):
    return lambda *arguments, **options: terminal(*arguments, **options).ready()
