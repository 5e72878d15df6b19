import os
import queue
import subprocess
import threading

import pytest

from bosun.protocol.brokers import GitWatch
from bosun.protocol.system import seccomp
from bosun.workers.shell.git_locks import GitLocks
from bosun.workers.shell.git_watch import GitWatcher


@pytest.mark.skipif(not (seccomp.CAN_ACT_FOR_CALLS and seccomp.is_available()), reason="needs Linux 5.19")
@pytest.mark.parametrize("command", ["echo new > out/config", "rm out/config", "ln -s new out/link"])
def test_a_link_that_is_swapped_in_after_the_check_redirects_nothing(tmp_path, command):
    def contents(folder):
        return {one.name: one.is_symlink() or one.read_text() for one in (tmp_path / folder).iterdir()}

    for folder in (".git", "out"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "config").write_text("old")

    class Overtaken(GitWatcher):
        def _judge(self, call, action, path, source=None):
            error = super()._judge(call, action, path, source)
            (tmp_path / "out").rename(tmp_path / "checked")
            (tmp_path / "out").symlink_to(".git")
            return error

    watcher = Overtaken(None, GitWatch((), (bytes(tmp_path / ".git"),), (), (), ()), GitLocks())
    del watcher.calls["execve"]
    listeners = queue.Queue()

    def run():
        listeners.put(seccomp.install(seccomp.compile_filter(watcher.calls, allows_32_bits=False)))
        subprocess.run(["sh", "-c", command], cwd=tmp_path, check=False)

    (thread := threading.Thread(target=run)).start()
    watcher.handle(seccomp.SystemCall.receive(listener := listeners.get()))
    thread.join()
    os.close(listener)
    assert contents(".git") == {"config": "old"} != contents("checked")
