import re
import shlex
import sys

import pytest

from support.model import calls, runs
from support.waiting import until

EAT = "import time; held = b'x' * 2**27; time.sleep(60)"
EAT_SHARED = """
import mmap, time
shared = mmap.mmap(-1, 2**27)
for _ in range(128):
    shared.write(bytes(2**20))
time.sleep(60)
"""
BURST = "for n in $(seq 30); do sleep 60 & done"
SHARES = """
import mmap, os, subprocess, time
held = b'x' * 30 * 2**20
with open('big', 'w+b') as file:
    file.truncate(100 * 2**20)
    mapped = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)
    sum(mapped[::4096])
os.remove('big')
for _ in range(40):
    subprocess.run(['true'])
children = [os.fork() or time.sleep(0.5) or os._exit(0) for _ in range(4)]
for child in children:
    os.waitpid(child, 0)
print('survived')
"""


def python(code):
    return f"{shlex.quote(sys.executable)} -S -c {shlex.quote(code)}"


@pytest.fixture(autouse=True)
def limited(project):
    project.configure(max_command_memory_mb=80, max_command_processes=20)


def test_a_command_over_a_limit_ends_alone_and_one_that_only_shares_pages_does_not(
    project, model, bubblewrap
):
    run = project.task(
        calls("start_server", name="web", command="echo up; sleep 60"),
        runs(python(EAT)),
        runs(f"{BURST}; wait"),
        runs(BURST),
        runs(python(EAT_SHARED)),
        runs(python(SHARES)),
        calls("read_server_log", name="web"),
    )
    _, memory, waited, left, shared, within, log = model.results
    assert int(re.search(r"used (\d+) MB of memory, over the limit of 80 MB", memory)[1]) > 80
    assert "max_command_memory_mb" in memory and "max_command_memory_mb" in shared
    for result in (waited, left):
        assert re.search(r"\d+ processes, over the limit of 20,.*max_command_processes", result)
    assert [one["is_error"] for one in run.events("tool_result")[1:5]] == [True] * 4
    assert within == "survived" and "is running" in log


def test_the_limits_hold_without_a_namespace(project, model, landlock):
    project.task(runs(python(EAT)), runs(BURST))
    assert "over the limit of 80 MB" in model.results[0] and "over the limit of 20" in model.results[1]


def test_what_runs_in_the_background_is_limited_too(project, model, bubblewrap):
    def once_both_have_ended(_):
        project.write("go")
        until(lambda: project.journal.read_text().count('"is_running":false') == 2, every=0.02)
        return calls("read_server_log", name="job-1") + calls("read_server_log", name="web")

    command = f"echo up; until [ -e go ]; do sleep .05; done; exec {python(EAT)}"
    starts = runs(f"({command}) &"), calls("start_server", name="web", command=command)
    project.task(*starts, once_both_have_ended)
    assert ["over the limit of 80 MB" in log for log in model.results[2:]] == [True, True]
