import contextlib
import statistics
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from support.model import Model
from support.project import Project


@dataclass
class Row:
    name: str
    baseline_name: str
    seconds: float
    baseline_seconds: float
    target: float | None

    @property
    def is_missed(self):
        return self.target is not None and self.seconds / self.baseline_seconds > self.target

    def __str__(self):
        ratio = f"{self.seconds / self.baseline_seconds:.2f}{' MISSED' * self.is_missed}"
        cells = [
            self.name,
            f"{self.seconds * 1e3:.{1 if self.seconds > 0.002 else 2}f}",
            self.baseline_name,
            f"{self.baseline_seconds * 1e3:.{1 if self.seconds > 0.002 else 2}f}",
        ]
        return f"| {' | '.join(cells)} | {ratio} | {self.target or ''} |"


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
        tempfile.TemporaryDirectory(dir="/var/tmp") as base,
        Model(checks_history=False) as model,
        contextlib.closing(Project(Path(base).resolve(), model)) as project,
    ):
        project.commit()
        yield project
