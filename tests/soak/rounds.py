"""A round: one project, in which a scenario's runs each meet a fault."""

import collections
import contextlib
import os
import random
import shutil
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import psutil

from bosun.protocol.system.descendants import with_descendants
from support import hooks
from support.live import Live
from support.model import Model
from support.processes import is_running
from support.project import KEY, Project
from support.waiting import until

from .drivers import GONE
from .faults import FAULTS, KEEP_GIT_FROM_UNLOCKING, silence_the_stream
from .scripted_model import ScriptedModel
from .steps import VERSIONS

_FILES = {
    ".gitignore": "node_modules/\nout/\n",
    "big": VERSIONS[0],
    "notes": "one\r\n",
    "src/a.py": "",
    "src/b/c.py": "1",
}
# The seconds that a step of each scenario has lately taken, so that faults strike all through one.
_paces = collections.defaultdict(lambda: 0.15)


class Strike(NamedTuple):
    fault: Callable
    target: str | bool

    def __str__(self):
        return self.fault.__name__ + ("" if self.target is True else f" ({self.target})")


class Round(contextlib.ExitStack):
    def __init__(self, seed, scenario, disk, agent):
        super().__init__()
        self.seed, self.scenario, self.disk, self._agent = seed, scenario, disk, agent
        self.chance = random.Random(seed)
        self.faults = self.chance.choices(FAULTS, k=scenario.faults)
        self.sandbox = self.chance.choice(scenario.sandboxes)
        self.strikes, self.shown, self.forbidden_sites = [], [], []
        self.run_is_over, self.has_ended_the_session = threading.Event(), False
        self.callback(_remove, disk / "round")
        self.callback(self._end_survivors)
        self.model = self.enter_context(Model())
        self.model.otherwise = self.script = ScriptedModel(lambda step: self.succeeds(step.proof))
        self.project = self.enter_context(contextlib.closing(Project(disk / "round", self.model, agent)))
        self.live, self.driver = Live(self.project), scenario.driver(self)
        self.repairs = self.enter_context(contextlib.ExitStack())
        self._furnish()

    def __str__(self):
        return f"seed {self.seed}, {self.scenario.name}, {self.sandbox}: {'; '.join(map(str, self.strikes))}"

    @property
    def last_events(self):
        told = [one for one in map(str, self.shown) if not one.startswith(("Status", "TextDelta", "Model"))]
        return "\n".join(f"  {one[:400]}" for one in told[-16:])

    @property
    def workspace(self):
        name = self.scenario.worktree
        return self.project / f".bosun/worktrees/{name}" if name else self.project.root

    @property
    def survivors(self):
        below = psutil.Process().children(recursive=True)
        return [one for one in below if one.pid != self._agent.server.pid and is_running(one)]

    def keep(self):
        """A copy of its files, with all that bosun has shown."""
        folder = Path(tempfile.mkdtemp(prefix=f"bosun-soak-seed-{self.seed}-"))
        subprocess.run(["cp", "-a", self.project.base, folder], capture_output=True)
        (folder / "shown.txt").write_text("\n".join(map(str, self.shown)))
        return folder

    def succeeds(self, command):
        argv = ["sh", "-c", f'cd "$0" && {command}', self.workspace]
        return subprocess.run(argv, env=self.project.env, capture_output=True).returncode == 0

    def run(self, begin, fault, requests):
        """Whether bosun shows it as a success. The fault strikes some time after that many requests."""
        began, due = time.monotonic(), len(self.model.requests) + requests
        self.run_is_over.clear()
        self.has_ended_the_session = False
        self.shown.append(f"--- {fault.__name__}")
        begin()
        with self.repairs, ThreadPoolExecutor() as pool:
            striking = pool.submit(self._strike, fault, due)
            try:
                succeeded = self.driver.finish()
            finally:
                self.run_is_over.set()
                striking.result()
            if self.has_ended_the_session:
                until(lambda: not self.driver.is_live, "the supervisor's end")
            if not self.driver.is_live:
                self.wait_until_all_has_ended()
        if fault in KEEP_GIT_FROM_UNLOCKING:  # Its next run says which file to remove.
            for lock in self.project.root.glob(".git/**/*.lock") if self.scenario.has_own_git else ():
                lock.unlink(missing_ok=True)
        if succeeded and fault is not silence_the_stream:
            pace = (time.monotonic() - began) / (self.scenario.requests + 1)
            _paces[self.scenario.name] += (pace - _paces[self.scenario.name]) / 3
        return succeeded

    def wait_until_all_has_ended(self):
        until(
            lambda: not self.survivors, lambda: f"an end of {[x.cmdline() for x in self.survivors]}", 10, 0.05
        )

    def _strike(self, fault, due):
        while len(self.model.requests) < due and not self.run_is_over.wait(0.005):
            pass
        if self.scenario.program and self.chance.random() < 0.6:
            self._wait_for_a_run_of(*self.scenario.program)
        else:
            self.run_is_over.wait(self.chance.uniform(0, 0.7 * _paces[self.scenario.name]))
        while self.driver.is_live and not self.run_is_over.is_set():
            with contextlib.suppress(psutil.NoSuchProcess, FileNotFoundError, *GONE):
                if target := fault(self):
                    self.strikes.append(Strike(fault, target))
                    return
            self.run_is_over.wait(0.03)

    def _wait_for_a_run_of(self, program, at_most):
        """One is over too soon for chance alone to meet it."""
        wanted, seen = self.chance.randint(1, at_most), set()
        while len(seen) < wanted and not self.run_is_over.wait(0.003):
            for pid in with_descendants([self.driver.supervisor.pid]):
                with contextlib.suppress(OSError):
                    if os.readlink(f"/proc/{pid}/exe").endswith(f"/{program}"):
                        seen.add(pid)

    def _furnish(self):
        project = self.project
        for name, content in _FILES.items():
            project.write(name, content)
        project.commit()
        (temporary := project.base / "tmp").mkdir()
        project.env |= {"TMPDIR": str(temporary), "ANTHROPIC_API_KEY": KEY}
        project.configure(
            provider="anthropic",
            base_url=self.model.root,
            permission="auto",
            permissions={"allow": ["run_command"]},
            sandbox="off" if self.sandbox == "off" else "require",
            idle_timeout_secs=1 if silence_the_stream in self.faults else None,
            max_parallel_helpers=2,
            notify="off",
            # Looking a price up takes longer than a step.
            prices=None if self.chance.random() < 0.1 else {"test-model": {"input": 1, "output": 1}},
            hooks={"PostToolUse": hooks.hook("cat >/dev/null"), "Stop": hooks.hook("true")}
            if self.chance.random() < 0.3
            else None,
        )
        if self.sandbox == "landlock":
            project.install("bwrap", "exit 1")

    def _end_survivors(self):
        for one in self.survivors:
            with contextlib.suppress(psutil.Error):
                one.kill()
        with contextlib.suppress(ChildProcessError):
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass


def _remove(folder):
    subprocess.run(["chmod", "-R", "u+rwX", folder], check=False)  # An overlay's work folder has no mode.
    shutil.rmtree(folder)
