"""The TUI through a pseudo-terminal. Times end when the bytes arrive, with no emulator in between."""

import contextlib
import os
import select
import signal
import statistics
import sys
import time

import msgspec

from bosun.protocol.conversation import Assistant, Text, User
from bosun.protocol.system import prctl
from bosun.protocol.system.descendants import children, kill_descendants
from bosun.protocol.system.linux import pidfd_open
from support.model import runs, says
from support.processes import Escapists
from support.terminal import Terminal

from .measuring import Row, cpu_seconds_of, medians, small_repository, timed

EMPTY_APP = """
from textual.app import App
from textual.widgets import Static
class Empty(App):
    def compose(self): yield Static("▎")
Empty().run()
"""
CHUNKS = 300


class Probe(Terminal):
    def wait_for(self, text):
        seen = b""
        while text.encode() not in seen:
            assert select.select([self._master], [], [], 30)[0], f"no {text!r} in {seen[-2000:]}"
            seen = seen[-200:] + os.read(self._master, 2**16)

    def rest(self, seconds=0.05):
        while select.select([self._master], [], [], seconds)[0]:
            os.read(self._master, 2**16)

    def seconds_until(self, keys, text):
        self.rest()
        return timed(lambda: (self.press(keys), self.wait_for(text)))

    def echo(self):
        seconds = self.seconds_until("§", "§")
        self.press("\x7f")
        return seconds

    def cpu_seconds(self):
        return cpu_seconds_of(self.process)

    def close(self):
        super().close()
        self.process.wait()


@contextlib.contextmanager
def session(project, *arguments):
    with contextlib.closing(Probe(project, "--permission-mode", "auto", *arguments)) as probe:
        probe.wait_for("sandbox")
        probe.rest(1)
        yield probe


def add_messages(project, count):
    project.task()
    reply = (
        "Here is **the change**, in `a.py`:\n\n```python\ndef f(x):\n    return x + 1\n```\n\n- one\n- two"
    )
    pair = [User((Text("Change it again."),)), Assistant((Text(reply),))]
    with project.journal.open("ab") as journal:
        journal.write(msgspec.json.Encoder().encode_lines(pair * (count // 2 - 1)))


def with_messages(project, count):
    add_messages(project, count)
    return session(project, "continue")


def first_frame(project, *program):
    project.program, usual = list(program) or project.program, project.program
    began = time.perf_counter()
    probe = Probe(project)
    probe.wait_for("▎")  # Of the banner. The input box comes before Textual has loaded.
    seconds, project.program = time.perf_counter() - began, usual
    probe.process.send_signal(signal.SIGKILL)
    probe.close()
    time.sleep(0.3)  # The supervisor is still leaving, and would weigh on the next start.
    return seconds


def chunk_cpu(project, probe, chunks=CHUNKS, pause=0.004):
    last = os.urandom(3).hex()
    text = "word and more.\n\n" * (chunks * 9 // 16)
    project.model.script(says(f"{text}{last}", pause=pause))
    probe.press("go\r")
    probe.wait_for("word")
    before = probe.cpu_seconds()
    probe.wait_for(last)
    return (probe.cpu_seconds() - before) / chunks


def escape(project, probe):
    with contextlib.closing(Escapists()) as tree:
        project.model.script(runs(tree.command))
        probe.press("go\r")
        tree.wait_until_started(probe.process.pid)
        probe.rest()
        exits = [pidfd_open(process.pid) for process in tree.survivors]
        seconds = timed(lambda: (probe.press("\x1b"), [select.select([one], [], []) for one in exits]))
        for one in exits:
            os.close(one)
        probe.rest(0.5)
        return seconds


def bare_sweep(project):
    prctl.adopt_orphans()
    others = children(os.getpid())
    with contextlib.closing(Escapists()) as tree:
        shell = project.spawn(["bash", "-c", tree.command])
        tree.wait_until_started(os.getpid())
        seconds = timed(lambda: kill_descendants(spare=others))
        shell.wait()
        return seconds


def completion(project, probe):
    for number in range(100_000):
        path = project / f"src/part{number // 5000}/group{number // 100}/module_{number}.py"
        if number % 100 == 0:
            path.parent.mkdir(parents=True)
        path.touch()
    probe.seconds_until("@module_99999", "group999/module_99999")
    times = []
    for number in range(10_007, 99_000, 4_999):
        probe.press("\x7f" * 5 + str(number)[:4])
        times.append(
            probe.seconds_until(
                str(number)[4], f"▸ src/part{number // 5000}/group{number // 100}/module_{number}"
            )
        )
    return statistics.median(times)


def measure():
    with small_repository() as small, small_repository() as long:
        frames = medians(
            lambda: first_frame(small), lambda: first_frame(small, sys.executable, "-c", EMPTY_APP), rounds=9
        )
        yield Row("First frame", "an empty Textual app", *frames, target=1.25)

        with with_messages(small, 10) as few, with_messages(long, 2000) as many:
            echoes = medians(many.echo, few.echo, rounds=40)
            yield Row("A key's echo at 2,000 messages", "at 10", *echoes, target=1.2)
            chunks = medians(lambda: chunk_cpu(long, many), lambda: chunk_cpu(small, few), rounds=3)
            yield Row("CPU for a streamed chunk at 2,000 messages", "at 10", *chunks, target=1.2)
            [rushed] = medians(lambda: chunk_cpu(small, few, 10 * CHUNKS, 1e-9), rounds=3)
            yield Row("The same, as fast as the server can send", "at 250 a second", rushed, chunks[1], None)

            stop, sweep = medians(lambda: escape(small, few), lambda: bare_sweep(small), rounds=5)
            yield Row(
                "Esc until the last process is gone",
                "a key's echo and a bare sweep",
                stop,
                echoes[1] + sweep,
                target=3,
            )

            few.rest(1)
            before = few.cpu_seconds()
            few.rest(3)
            yield Row(
                "CPU of all processes in 3 idle seconds",
                "those seconds",
                few.cpu_seconds() - before,
                3,
                target=0.001,
            )
            yield Row(
                "An `@` key among 100,000 files",
                "a key at 120 words a minute",
                completion(small, few),
                0.1,
                target=1,
            )
