"""Each fault touches only its round's own processes and files, and is False if it found no target."""

import contextlib
import ctypes
import os
import signal
import threading
import time

import psutil

from bosun.protocol.requests import Interrupt
from support.model import says
from support.processes import is_running, module_of

_PIDFD_OPEN, _PIDFD_GETFD = 434, 438


def _victim(round_):
    supervisor = psutil.Process(round_.ui.process.pid)
    victim = round_.chance.choice([supervisor, *filter(is_running, supervisor.children(recursive=True))])
    round_.detail = " ".join(victim.cmdline())[-80:]
    return victim


def kill_a_process(round_):
    _victim(round_).send_signal(round_.chance.choice([signal.SIGKILL, signal.SIGKILL, signal.SIGTERM]))
    return True


def kill_the_supervisor(round_):
    round_.ui.process.kill()
    return True


def stop_a_process(round_):
    """It goes on after a moment, or never does and the person presses Esc."""
    (victim := _victim(round_)).suspend()
    time.sleep(round_.chance.uniform(0, 0.3))
    # A child that has yet to exec looks like its parent, and holds that up.
    if "bosun.supervisor" in round_.detail or round_.chance.random() < 0.3:
        victim.resume()
    else:
        round_.is_stuck = True
        round_.ui.send(Interrupt())
    return True


def press_esc(round_):
    round_.ui.send(Interrupt())
    return True


def garbage_on_a_pipe(round_):
    below = psutil.Process(round_.ui.process.pid).children(recursive=True)
    if not (workers := [one for one in below if module_of(one).startswith("bosun.workers.")]):
        return False
    worker, syscall = round_.chance.choice(workers), ctypes.CDLL(None).syscall
    *_, round_.detail, descriptor = worker.cmdline()
    if (process := syscall(_PIDFD_OPEN, worker.pid, 0)) < 0:
        return False
    pipe = syscall(_PIDFD_GETFD, process, int(descriptor), 0)
    os.close(process)
    if pipe < 0:
        return False
    noise = round_.chance.randbytes(round_.chance.randint(5, 200))
    with open(pipe, "wb", buffering=0) as file, contextlib.suppress(OSError):
        file.write(round_.chance.choice([b"\xff" + noise, len(noise).to_bytes(4) + noise]))
    return True


def cut_the_stream(round_):
    round_.mishaps += [round_.chance.choice([says("Half a", breaks_off=True), says("", hangs_up=True)])]
    return True


def silence_the_stream(round_):
    round_.mishaps.append(says("Half a", hold=(over := threading.Event())))
    round_.repairs.callback(over.set)
    return True


def fill_the_disk(round_):
    # Emptied, since a Landlock rule can hold on to a file that is only deleted.
    round_.repairs.callback(os.truncate, ballast := round_.disk / "ballast", 0)
    with ballast.open("wb", buffering=0) as file:
        while file.write(bytes(2**20)) == 2**20 and os.statvfs(ballast).f_bavail:
            pass
    return True


def take_the_workspace_away(round_):
    root = round_.project.root
    away = root.rename(root.with_name("away"))
    root.symlink_to("nowhere")  # A git that is at work would make the folders on its way anew.
    round_.repairs.callback(away.rename, root)
    round_.repairs.callback(root.unlink)
    return True


FAULTS = [
    *[kill_a_process] * 3,
    kill_the_supervisor,
    stop_a_process,
    press_esc,
    garbage_on_a_pipe,
    cut_the_stream,
    silence_the_stream,
    fill_the_disk,
    take_the_workspace_away,
]
