import socket
import sys

from bosun.protocol import wire
from bosun.protocol.jobs import RunProgram

# With its watcher out of the way, which a busy machine can leave waiting for as long.
WORKER = "import _thread; _thread.start_new_thread = lambda *_: 0; import bosun.workers.shell.__main__"


def test_a_job_that_was_stopped_before_its_worker_had_started_never_begins(project):
    ours, theirs = socket.socketpair()
    with theirs:
        with ours:
            ours.sendall(wire.encode(RunProgram((b"/bin/sh", b"-c", b": > made"), bytes(project.root), {})))
        worker = project.spawn(
            [sys.executable, "-c", WORKER, str(theirs.fileno())], pass_fds=[theirs.fileno()]
        )
    assert project.wait(worker).code == 0 and not (project / "made").exists()
