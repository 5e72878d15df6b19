"""Leaving a session running, and coming back to it, at a terminal."""

import signal

import pytest

from support.model import runs, says
from support.processes import is_running
from support.waiting import until

FRONT_ENDS = pytest.mark.parametrize("flags", [(), ("--plain",)], ids=["screen", "lines"])


def opened(terminal, flags):
    screen = terminal("--permission-mode", "auto", *flags)
    screen.see("/help lists" if flags else "sandbox")
    return screen


@FRONT_ENDS
def test_detaching_keeps_the_same_command_running_until_the_user_quits(
    project, model, terminal, live, escapists, flags
):
    model.script(says("Earlier answer."), runs(escapists.command))
    screen = opened(terminal, flags)
    screen.send("first")
    screen.see("Earlier answer.")
    screen.send("second")
    escapists.wait_until_started(screen.process.pid)
    screen.send("/detach")
    assert screen.wait_for_exit() == 0
    screen.see("The session keeps running")
    [session] = live.addresses
    supervisor = live.process(session)

    leaving = terminal("attach", *flags)
    leaving.see("Run setsid")
    assert leaving.text.count("Earlier answer.") == 1
    staying = terminal("attach", session, *flags)
    staying.see("Earlier answer.")
    leaving.press("\x04")
    assert leaving.wait_for_exit() == 0
    leaving.see("The session keeps running")
    assert len(escapists.survivors) == escapists.COUNT

    staying.send("/quit")
    assert staying.wait_for_exit() == 0 and not escapists.survivors
    staying.see(f"bosun resume {session}")
    until(lambda: not is_running(supervisor))


@FRONT_ENDS
@pytest.mark.parametrize("how", ["hangup", "terminate"])
def test_on_hangup_detaches_only_for_a_hangup(project, model, terminal, live, escapists, flags, how):
    project.configure(on_hangup="detach")
    model.script(runs(escapists.command))
    screen = opened(terminal, flags)
    screen.send("go")
    escapists.wait_until_started(screen.process.pid)
    [session] = live.addresses
    if how == "terminate":
        screen.process.send_signal(signal.SIGTERM)
        screen.wait_for_exit()
        assert not escapists.survivors and not live.addresses
    else:
        screen.close()
        screen.process.wait(30)
        until(lambda: live.status(session).is_detached)
        assert len(escapists.survivors) == escapists.COUNT


def test_a_session_that_is_stopped_from_elsewhere_says_so(project, tui, live):
    screen = tui()
    assert "* ends with the terminal" in project.bosun("ps").out
    assert project.bosun("stop", *live.addresses).code == 0
    assert screen.wait_for_exit() == 0
    screen.see("stopped from another terminal")


def test_a_session_that_cannot_listen_is_not_left_running(project):
    project.write(project.state / "live", "A file in the folder's place.")
    run = project.bosun("run", "--background", "go")
    assert (run.code, run.out) == (1, "") and "cannot run without its terminal" in run.err
