import subprocess

import pytest

from support.model import runs

pytestmark = pytest.mark.whole_program  # They depend on when the program first looks at stdin.


def test_a_shell_whose_stdout_is_redirected_for_a_while_is_waited_for(project, model):
    writer = project.spawn(["bash", "-c", "read line >/dev/null; echo $line"], stdin=subprocess.PIPE)
    process = project.start("run", "explain", stdin=writer.stdout)
    assert b"waiting" in process.stderr.readline()
    writer.stdin.write(b"late\n")
    writer.stdin.close()
    assert project.wait(process).code == 0 and model.requests[0].task.endswith("[stdin]\nlate")


def test_input_that_comes_after_the_run_began_stops_it(project, model):
    model.script(runs("sleep 600"))
    process = project.start("run", "--permission-mode", "auto", "explain", stdin=subprocess.PIPE)
    assert b"stdin is ignored" in process.stderr.readline()
    assert any(b"sleep 600" in line for line in process.stderr)
    run = project.wait(process, b"late")
    assert run.code == 143 and "input arrived on stdin" in run.err
