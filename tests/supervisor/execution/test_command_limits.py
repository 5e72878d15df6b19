import re
import shlex
import sys

import pytest

from support.model import calls, runs
from support.waiting import until

EAT = "import time; held = b'x' * 2**29; time.sleep(60)"
BURST = "for n in $(seq 80); do sleep 60 & done"
SHARES = """
import mmap, os, subprocess, time
held = b'x' * 120 * 2**20
with open('big', 'w+b') as file:
    file.truncate(300 * 2**20)
    mapped = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)
    sum(mapped[::4096])
os.remove('big')
for _ in range(200):
    subprocess.run(['true'])
children = [os.fork() or time.sleep(0.5) or os._exit(0) for _ in range(8)]
for child in children:
    os.waitpid(child, 0)
print('survived')
"""


def python(code):
    return f"{shlex.quote(sys.executable)} -c {shlex.quote(code)}"


@pytest.fixture(params=["bubblewrap", "landlock", "off"])
def limited(request, project):
    if request.param != "off":
        request.getfixturevalue(request.param)
    sandbox = "off" if request.param == "off" else "auto"
    project.configure(max_command_memory_mb=200, max_command_processes=40, sandbox=sandbox)


def test_a_command_over_a_limit_ends_alone(project, model, limited):
    run = project.task(
        calls("start_server", name="web", command="echo up; sleep 60"),
        runs(python(EAT)),
        runs(f"{BURST}; wait"),
        runs(BURST),
        runs(python("import mmap\nm = mmap.mmap(-1, 2**29)\nwhile True: m.write(bytes(2**20))")),
        calls("read_server_log", name="web"),
    )
    _, memory, waited, left, shared, log = model.results
    assert int(re.search(r"used (\d+) MB of memory, over the limit of 200 MB", memory)[1]) > 200
    assert "max_command_memory_mb" in memory and "max_command_memory_mb" in shared
    for result in (waited, left):
        assert re.search(r"\d+ processes, over the limit of 40,.*max_command_processes", result)
    assert [one["is_error"] for one in run.events("tool_result")[1:5]] == [True] * 4
    assert "is running" in log


def test_shared_pages_and_mapped_files_are_not_counted_many_times(project, model, limited):
    project.task(runs(python(SHARES)))
    assert model.results[0] == "survived"


@pytest.mark.parametrize("is_server", [True, False])
def test_what_runs_in_the_background_is_limited_too(project, model, front_end, limited, is_server):
    command = f"echo up; until [ -e go ]; do sleep .05; done; exec {python(EAT)}"
    start = calls("start_server", name="job-1", command=command) if is_server else runs(f"({command}) &")
    ui = front_end(permission="auto")
    model.script(start)
    ui.ask()
    project.write("go")
    until(lambda: '"is_running":false' in project.journal.read_text())
    model.script(calls("read_server_log", name="job-1"))
    ui.ask()
    assert "over the limit of 200 MB" in model.results[-1]
