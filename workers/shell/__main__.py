import contextlib

from ...protocol.jobs import Input, Release, RunProgram
from ..runtime import serve
from .program import run_program

# Commands inherit this, so when memory runs out the kernel picks the greediest of them, not the supervisor.
with contextlib.suppress(OSError), open("/proc/self/oom_score_adj", "w") as score:
    score.write("800")

serve(RunProgram | Input | Release, run_program)
