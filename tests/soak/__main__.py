"""python tests/soak [--faults N] [--seed FIRST] [--jobs N]

A seed fixes the work and the fault, but not the timing.
"""

import argparse
import collections
import os
import subprocess
import sys
import tempfile
import traceback
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))

DISK_BYTES = 48 * 2**20


def work(disk, seeds):
    from bosun.protocol.system import prctl
    from soak.rounds import Round

    prctl.adopt_orphans()  # So a survivor stays below this process, where it can be found.
    for seed in seeds:
        with Round(seed, disk) as round_:
            try:
                round_.play()
                print(f"ok {round_.fault.__name__}" if round_.has_struck else "none", flush=True)
            except Exception:
                print(f"{round_}\n{traceback.format_exc(-2)[-2500:]}", file=sys.stderr, flush=True)
                print(f"FAILED {round_.fault.__name__}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--disk", type=Path, help=argparse.SUPPRESS)
    given = parser.parse_args()
    end = given.seed + given.faults
    if given.disk:
        return work(given.disk, range(given.seed, end, given.jobs))
    with tempfile.TemporaryDirectory(prefix="bosun-soak-", dir="/var/tmp") as disk:
        # Each job has a small disk of its own there, which it can fill.
        mounting = [
            "bwrap",
            "--dev-bind",
            "/",
            "/",
            "--size",
            str(DISK_BYTES),
            "--tmpfs",
            disk,
            "--die-with-parent",
        ]
        argv = [*mounting, sys.executable, __file__, f"--disk={disk}", f"--jobs={given.jobs}"]
        jobs = [
            subprocess.Popen(
                [*argv, f"--seed={seed}", f"--faults={end - seed}"], stdout=subprocess.PIPE, text=True
            )
            for seed in range(given.seed, given.seed + given.jobs)
        ]
        counts = collections.Counter(line for job in jobs for line in job.communicate()[0].splitlines())
    print(*(f"{count:5} {line}" for line, count in sorted(counts.items())), sep="\n")
    return counts.total() != given.faults or any(line.startswith("FAILED") for line in counts)


sys.exit(main())
