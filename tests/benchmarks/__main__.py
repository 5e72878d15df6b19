"""Each figure beside a baseline from the same run. Name groups to run only those."""

import importlib
import os
import platform
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))

GROUPS = [
    "start",
    "release",
    "step",
    "brokers",
    "undo",
    "trees",
    "sessions",
    "live",
    "helpers",
    "worktrees",
    "browser",
    "tui",
    "diff",
    "dash",
    "memory",
    "search",
    "sizes",
]

print(
    f"Python {platform.python_version()}, {platform.system()} {platform.machine()}, {os.cpu_count()} cores\n"
)
print("| Benchmark | bosun | Baseline | | Ratio | Target |\n|---|--:|---|--:|--:|--:|")
missed = False
for group in sys.argv[1:] or GROUPS:
    for row in importlib.import_module(f"benchmarks.{group}").measure():
        print(row, flush=True)
        missed |= row.is_missed
sys.exit(missed)
