import contextlib
import statistics
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import psutil

from support.model import Model
from support.processes import below
from support.project import Project


@dataclass
class Row:
    name: str
    baseline_name: str
    amount: float  # Seconds for "ms", and bytes for "MiB".
    baseline: float
    target: float | None
    unit: str = "ms"

    @property
    def is_missed(self):
        return self.target is not None and self.amount / self.baseline > self.target

    def __str__(self):
        ratio = f"{self.amount / self.baseline:.2f}{' MISSED' * self.is_missed}"
        cells = [self.name, self._shown(self.amount), self.baseline_name, self._shown(self.baseline)]
        return f"| {' | '.join(cells)} | {ratio} | {self.target or ''} |"

    def _shown(self, amount):
        number = amount / {"ms": 1e-3, "MiB": 2**20}[self.unit]
        return f"{number:,.{0 if number >= 100 else 1 if number >= 2 else 2}f} {self.unit}"


def memory_of(process):
    """The proportional set size of it and all below it. bosun hides some of that from all but root."""
    total = 0
    for one in [psutil.Process(process.pid), *below(process.pid)]:
        with contextlib.suppress(psutil.Error):
            total += one.memory_full_info().pss
    return total


def cpu_seconds_of(process):
    total = 0
    for one in [psutil.Process(process.pid), *below(process.pid)]:
        for thread in one.threads():
            with open(f"/proc/{one.pid}/task/{thread.id}/schedstat") as file:
                total += int(file.read().split()[0]) / 1e9
    return total


def timed(action):
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def medians(*measures, rounds):
    """They take turns, so that a busy moment weighs on all alike. The first round only warms caches."""
    results = [[measure() for measure in measures] for _ in range(rounds + 1)][1:]
    return [statistics.median(column) for column in zip(*results, strict=True)]


@contextlib.contextmanager
def small_repository():
    with (
        tempfile.TemporaryDirectory(dir="/var/tmp", ignore_cleanup_errors=True) as base,
        Model(checks_history=False) as model,
        contextlib.closing(Project(Path(base).resolve(), model)) as project,
    ):
        project.commit()
        yield project
