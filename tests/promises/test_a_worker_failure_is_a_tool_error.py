import contextlib
import os
import re
import threading
import time
from pathlib import Path

import pytest
import trio

from bosun.protocol import wire
from bosun.protocol.jobs import Content, Drained
from bosun.supervisor.processes.worker import Worker, WorkerError
from support.model import calls, runs, says
from support.processes import below, is_running, worker, workers
from support.waiting import until


def test_a_command_that_kills_its_worker_is_an_error_and_the_next_one_runs(project, model):
    process = project.start_task(runs("echo before; touch began; sleep 60"), runs("echo after"))
    until((project / "began").exists)
    worker(process.pid, "shell").kill()
    run = project.wait(process)
    assert run.code == 0 and [event["is_error"] for event in run.events("tool_result")] == [True, False]
    assert "The shell worker died" in model.results[0] and model.results[1] == "after"


def test_an_idle_worker_that_died_costs_nothing_and_one_that_froze_costs_one_timeout(front_end, model):
    read = calls("read_file", path="README.md")
    model.script(read, runs("true"))
    ui = front_end(permission="readonly")
    ui.ask()
    files, [frozen] = worker(ui.process.pid, "files"), workers(ui.process.pid, "shell")
    files.kill()
    frozen.suspend()
    until(lambda: not files.is_running() and not below(ui.process.pid, "workers.files"))
    model.script(read, runs("echo never", timeout_secs=0.2), runs("echo fresh"))
    ui.ask()
    first, _, again, lost, fresh = model.results
    assert first == again == "1\tHello."
    assert "Timed out" in lost and fresh == "fresh" and not is_running(frozen)


@pytest.mark.parametrize(
    ("sent", "fault"),
    [
        (b"plain text on the pipe\n", "sent garbage"),
        (b"\0\0\0\x03abc", "sent garbage"),
        (wire.encode(Drained()), "answered out of turn"),
        (wire.encode(Content("cut"))[:-1], "died"),
    ],
)
async def test_whatever_a_worker_sends_is_checked(sent, fault):
    impostor = Worker("files")
    with impostor._theirs as pipe:
        pipe.sendall(sent)
    with pytest.raises(WorkerError, match=fault):
        await impostor.receive(Content)
    await trio.aclose_forcefully(impostor._channel)


def peak_memory(process):
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        found = re.search(r"VmHWM:\s*(\d+) kB", Path(f"/proc/{process.pid}/status").read_text())
        return int(found[1]) * 2**10 if found else 0
    return 0


@pytest.mark.whole_program
def test_no_process_grows_while_a_command_prints_200_mb(project, model):
    def measure(_):
        peaks.extend(map(peak_memory, [process, *below(process.pid)]))
        return says("Done.")

    peaks, flood = [], runs("echo first; head -c 200000000 /dev/zero | tr '\\0' x; echo; echo last")
    process = project.start_task(flood, measure)
    project.wait(process)
    [result] = model.results
    assert result.startswith("first\nxxx") and result.endswith("x\nlast") and len(result.encode()) <= 40_000
    assert 0 < max(peaks) < 150 * 2**20
    [spool] = project.state.glob("sessions/*/spool/*")
    assert os.path.getsize(spool) == 16 * 2**20


def test_workers_start_while_the_user_types_and_while_the_model_thinks(project, front_end):
    ui = front_end()
    until(lambda: all(workers(ui.process.pid, kind) for kind in ("shell", "files")))
    thought = threading.Event()
    run = project.start_task(says("Done.", hold=thought))
    until(lambda: all(workers(run.pid, kind) for kind in ("shell", "files", "checkpoints")))
    thought.set()
    assert project.wait(run).code == 0


def test_workers_are_reused_also_after_trio_has_retired_its_threads(front_end, model):
    model.script(runs("true"))
    ui = front_end(permission="readonly")
    ui.ask()
    used = set(workers(ui.process.pid, "shell"))
    time.sleep(12)  # Time passing is the subject: trio ends an idle thread after ten seconds.
    idle = set(workers(ui.process.pid, "shell"))  # One may have been started ahead meanwhile.
    model.script(runs("echo still"))
    ui.ask()
    assert model.results[-1] == "still" and used and used <= idle == set(workers(ui.process.pid, "shell"))
