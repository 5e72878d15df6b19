"""Against an earlier commit of bosun, which is installed from this repository's history."""

import contextlib
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from support.model import runs, says

from .measuring import Row, medians, small_repository, timed
from .memory import MIB, settled_memory, turn
from .start import first_request, python_seconds
from .step import step_seconds
from .tui import Probe, session

COMMIT = "4581531"
FLOOD = "yes 'a line of a build log, of about the usual length' | head -c 1000000000"
FLOORS = {
    "Only importing trio, msgspec and msgpack": "trio, msgspec, msgpack",
    "The same, with httpx": "trio, msgspec, msgpack, httpx, httpcore",
}
CHUNKS, CHUNK_CHARS = 5000, 9
SECTION = """## Step {n}: the cache

The **cache** in `cache.py` never expires, so a price that changed an hour ago is still served. This \
paragraph is long enough to wrap on a wide terminal, as most do, and says *why* it matters.

- Read `get` and its {n} callers
- Add a time to live, and test it

```python
def get(key, ttl={n}):
    value, at = CACHE[key]
    return value if time.time() - at < ttl else None
```

"""


@contextlib.contextmanager
def installed():
    if given := os.environ.get("BOSUN_BASELINE"):
        yield given
        return
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        source = f"bosun @ git+{Path(__file__).parents[2].as_uri()}@{COMMIT}"
        subprocess.run(["uv", "venv", "-q", "--python", sys.executable, folder], check=True)
        subprocess.run(["uv", "pip", "install", "-q", "--compile", "--python", folder, source], check=True)
        yield f"{folder}/bin/bosun"


def first_key(project):
    """The key is typed once the terminal's own echo is off, so only bosun can have drawn it."""
    began = time.perf_counter()
    with contextlib.closing(Probe(project)) as probe:
        probe.wait_for("Describe")
        probe.press("§")
        probe.wait_for("§")
        seconds = time.perf_counter() - began
        probe.wait_for("sandbox")
    time.sleep(0.3)  # The supervisor is still leaving, and would weigh on the next start.
    return seconds


def chunk_cpu(project):
    """Of Markdown at about 500 chunks a second."""
    text = "".join(SECTION.format(n=n) for n in range(400))[: CHUNKS * CHUNK_CHARS]
    project.model.script(says(f"FIRST {text}\n```\n\nLAST", pause=0.00185))
    with contextlib.closing(Probe(project, columns=120, rows=40, env={"COLORTERM": "truecolor"})) as probe:
        probe.wait_for("sandbox")
        probe.rest(1.5)
        probe.press("go\r")
        probe.wait_for("FIRST")
        before = probe.cpu_seconds()
        probe.wait_for("LAST")
        probe.rest(0.5)
        return (probe.cpu_seconds() - before) / CHUNKS


def flood(project, probe):
    """Memory is not sampled meanwhile, since that takes much of a core."""
    last = os.urandom(3).hex()
    project.model.script(runs(FLOOD), says(last))
    probe.press("go\r")
    probe.wait_for(last)
    probe.rest(0.5)
    asked, told = project.model.requests[-2:]
    return told.arrived - asked.answered


def measure():
    with installed() as earlier, small_repository() as new, small_repository() as old:
        old.program = [earlier]

        def compared(name, how, target, rounds, unit="ms"):
            amounts = medians(lambda: how(new), lambda: how(old), rounds=rounds)
            return Row(name, f"`{COMMIT}`", *amounts, target, unit)

        yield compared("Launch to first request", first_request, 0.58, 20)
        for name, modules in FLOORS.items():
            code = f"import os, sys; sys.modules['httpx._main'] = None; import {modules}; os._exit(0)"
            floor = medians(lambda code=code: python_seconds(new, code), lambda: first_request(old), rounds=9)
            yield Row(name, "its launch", *floor, None)
        yield compared("Launch until a typed key is drawn", first_key, 0.45, 9)
        yield compared("One step with `true`", step_seconds, 1.1, 7)
        yield compared("CPU for a streamed chunk", chunk_cpu, 0.4, 2)
        with session(new) as ours, session(old) as theirs:
            probes = {new: ours, old: theirs}
            yield compared(
                "Idle memory of all processes", lambda one: settled_memory(probes[one]), 1.1, 1, "MiB"
            )
            turn(new, ours, runs("true"))
            before = settled_memory(ours)
            growth = turn(new, ours, runs(FLOOD)) - before
            yield compared("A command that prints 1 GB", lambda one: flood(one, probes[one]), 0.35, 3)
            bare = medians(
                lambda: timed(lambda: subprocess.run(FLOOD + " | cat >/dev/null", shell=True, check=True)),
                lambda: flood(old, theirs),
                rounds=2,
            )
            yield Row("That command outside bosun, piped to `cat`", f"`{COMMIT}`", *bare, None)
            yield Row("The growth in memory meanwhile", "the aim", growth, 20 * MIB, 1, "MiB")
