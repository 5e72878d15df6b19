"""Each fault touches only its round's own processes and files. It gives False if it found no target, and
may give words that name the one that it found."""

import contextlib
import ctypes
import os
import signal
import socket
import threading
import time

import psutil

from bosun.protocol.system.descendants import with_descendants
from bosun.protocol.system.unix_socket import short_path
from support.live import Guest
from support.model import says
from support.processes import is_running, module_of

_PIDFD_OPEN, _PIDFD_GETFD = 434, 438


def _victim(round_):
    """Half of the time one of the youngest, which are those that do the step's work."""
    supervisor = round_.driver.supervisor
    tree = sorted(with_descendants([supervisor.pid]))
    victim = psutil.Process(round_.chance.choice(tree[-2:] if round_.chance.random() < 0.5 else tree))
    if not is_running(victim):
        raise psutil.NoSuchProcess(victim.pid)
    return victim


def _named(process):
    return " ".join(map(os.path.basename, process.cmdline()))[-50:] or "?"


def _garbage(chance):
    noise = chance.randbytes(chance.randint(5, 200))
    return chance.choice([b"\xff" + noise, len(noise).to_bytes(4) + noise])


def kill_a_process(round_):
    name, number = _named(victim := _victim(round_)), round_.chance.choice([9, 9, signal.SIGTERM])
    victim.send_signal(number)
    if victim == round_.driver.supervisor:
        round_.has_ended_the_session = True
    return f"-{number} {name}"


def kill_the_supervisor(round_):
    round_.driver.supervisor.kill()
    round_.has_ended_the_session = True
    return True


def stop_a_process(round_):
    """It goes on after a moment, or not until the person has pressed Esc and the turn has ended."""
    name = _named(victim := _victim(round_))
    victim.suspend()
    round_.repairs.callback(_resume, victim)
    time.sleep(round_.chance.uniform(0, 0.3))
    # A child that has yet to exec looks like its parent, and holds that up.
    if name == _named(round_.driver.supervisor) or round_.chance.random() < 0.3:
        _resume(victim)
        return name
    round_.driver.interrupt()
    return f"for good: {name}"


def _resume(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        process.resume()


def press_esc(round_):
    round_.driver.interrupt()
    return True


def garbage_on_a_pipe(round_):
    below = round_.driver.supervisor.children(recursive=True)
    if not (workers := [one for one in below if module_of(one).startswith("bosun.workers.")]):
        return False
    worker, syscall = round_.chance.choice(workers), ctypes.CDLL(None).syscall
    name, descriptor = module_of(worker), "".join(worker.cmdline()[-1:])
    if not descriptor.isdigit() or (process := syscall(_PIDFD_OPEN, worker.pid, 0)) < 0:
        return False
    pipe = syscall(_PIDFD_GETFD, process, int(descriptor), 0)
    os.close(process)
    if pipe < 0:
        return False
    with open(pipe, "wb", buffering=0) as file, contextlib.suppress(OSError):
        file.write(_garbage(round_.chance))
    return name


def garbage_on_the_socket(round_):
    """From a stranger, or from a front end that has attached. Neither reads what it is sent."""
    for address in round_.live.addresses.values():
        if round_.chance.random() < 0.5:
            connection = round_.repairs.enter_context(contextlib.closing(Guest(address))).socket
        else:
            connection = round_.repairs.enter_context(socket.socket(socket.AF_UNIX))
            with short_path(address.socket) as path:
                connection.connect(path)
        connection.sendall(_garbage(round_.chance))
        return True
    return False


def cut_the_stream(round_):
    mishap = round_.chance.choice([says("Half a", breaks_off=True), says("", hangs_up=True)])
    return _in_place_of_a_reply(round_, mishap)


def silence_the_stream(round_):
    round_.repairs.callback((over := threading.Event()).set)
    return _in_place_of_a_reply(round_, says("Half a", hold=over))


def _in_place_of_a_reply(round_, mishap):
    (mishaps := round_.script.mishaps).append(mishap)
    round_.run_is_over.wait()
    was_met = not mishaps
    mishaps.clear()
    return was_met


def fill_the_disk(round_):
    # Emptied, since a Landlock rule can hold on to a file that is only deleted.
    round_.repairs.callback(os.truncate, ballast := round_.disk / "ballast", 0)
    with ballast.open("wb", buffering=0) as file, contextlib.suppress(OSError):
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


LASTING = (fill_the_disk, take_the_workspace_away)  # Until the run is over.
KEEP_GIT_FROM_UNLOCKING = (kill_a_process, stop_a_process, take_the_workspace_away)
FAULTS = [
    *[kill_a_process] * 4,
    *[kill_the_supervisor] * 2,
    stop_a_process,
    press_esc,
    garbage_on_a_pipe,
    garbage_on_the_socket,
    cut_the_stream,
    silence_the_stream,
    fill_the_disk,
    take_the_workspace_away,
]
