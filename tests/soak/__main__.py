"""python tests/soak [--faults N] [--seed FIRST] [--scenario NAME]

It plays rounds, with one seed after another, until that many faults have struck.
A seed fixes the work and the faults, but not the timing.
"""

import argparse
import collections
import contextlib
import itertools
import os
import subprocess
import sys
import tempfile
import traceback
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))

DISK_BYTES = 48 * 2**20


def soak(disk, faults, first_seed, names):
    from bosun.protocol.system import prctl
    from soak.rounds import Round
    from soak.scenarios import SCENARIOS
    from support.agent import Agent

    scenarios = [SCENARIOS[name] for name in names or SCENARIOS]
    prctl.adopt_orphans()  # So a survivor stays below this process, where it can be found.
    struck, failed, seeds = collections.Counter(), [], itertools.count(first_seed)
    with contextlib.closing(Agent()) as agent:
        while struck.total() + len(failed) * (not struck) < faults:
            seed = next(seeds)
            with Round(seed, scenarios[seed % len(scenarios)], disk, agent) as round_:
                try:
                    round_.scenario.play(round_)
                    print(f"ok {round_}", flush=True)
                except Exception:
                    failed.append(seed)
                    print(f"Its files are kept in {round_.keep()}.")
                    print(
                        f"FAILED {round_}\n{round_.last_events}\n{traceback.format_exc(-2)[-2500:]}",
                        flush=True,
                    )
            struck.update(strike.fault.__name__ for strike in round_.strikes)
    print(*(f"{count:5} {name}" for name, count in sorted(struck.items())), sep="\n")
    print(f"{struck.total():5} faults. Seeds that failed: {failed or 'none'}")
    return bool(failed)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--scenario", action="append")
    parser.add_argument("--disk", type=Path, help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.disk:
        return soak(given.disk, given.faults, given.seed, given.scenario)
    with tempfile.TemporaryDirectory(prefix="bosun-soak-", dir="/var/tmp") as disk:
        # It gets a small disk of its own there, which it can fill.
        mounting = ["--dev-bind", "/", "/", "--size", str(DISK_BYTES), "--tmpfs", disk, "--die-with-parent"]
        again = [sys.executable, __file__, *sys.argv[1:], f"--disk={disk}"]
        env = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
        return subprocess.run(["bwrap", *mounting, *again], env=env).returncode


sys.exit(main())
