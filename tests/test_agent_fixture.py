"""A fork must behave as the installed command does, or the tests that run in one would prove nothing."""

import os
import signal
import subprocess

import psutil
import pytest

from support.model import runs, says
from support.waiting import until


@pytest.mark.parametrize(
    ("arguments", "code"),
    [(["run", "--json", "--permission-mode", "auto", "go"], 0), (["run", "--no-such"], 2), (["--help"], 0)],
)
def test_a_fork_does_what_the_installed_command_does(agent, project, model, arguments, code):
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)

    def observe(start):
        model.requests.clear()
        model.script(runs("pwd; env | sort; ls /dev/fd; grep -E '^Sig(Blk|Ign)' /proc/self/status"))
        with start([*project.program, *arguments], cwd=project.root, env=project.env, **streams) as process:
            run = project.wait(process, "piped é\n".encode() * 20_000)
        out = [event["type"] for event in run.events("session", "result")] if model.requests else run.out
        return run.code, out, run.err, [(seen.task, seen.tools, seen.results) for seen in model.requests]

    forked = observe(agent.start)
    assert forked == observe(subprocess.Popen) and forked[0] == code


@pytest.mark.parametrize(("number", "code"), [(signal.SIGINT, 130), (signal.SIGKILL, -signal.SIGKILL)])
def test_a_fork_takes_signals(project, model, number, code):
    process = project.start_task(runs("touch began; sleep 60"), says("Done."))
    until((project / "began").exists)
    process.send_signal(number)
    assert project.wait(process).code == code


@pytest.mark.whole_program
def test_a_marked_test_starts_the_whole_program(front_end):
    assert psutil.Process(front_end().process.pid).ppid() == os.getpid()
