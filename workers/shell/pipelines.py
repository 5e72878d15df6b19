"""Learning from bash which stages of its pipelines failed. `pipelines.bash` is the other half."""

import fcntl
import os
import re

from ...protocol.jobs import PipelineEnd
from ...protocol.system.anonymous_file import anonymous_file

_FIRST_DESCRIPTOR = 90  # Clear of those that scripts name, and of those that bash picks.
_MAX_BYTES = 2**20


class PipelineWatch:
    def __init__(self) -> None:
        with anonymous_file() as file:
            self.descriptor = fcntl.fcntl(file, fcntl.F_DUPFD_CLOEXEC, _FIRST_DESCRIPTOR)
        fcntl.fcntl(self.descriptor, fcntl.F_SETFL, os.O_APPEND)

    def environment(self, env: dict[bytes, bytes]) -> dict[bytes, bytes]:
        script = os.fsencode(os.path.join(os.path.dirname(__file__), "pipelines.bash"))
        return env | {
            b"BASH_ENV": re.sub(rb"[$`\\]", rb"\\\g<0>", script),  # bash expands it.
            b"BOSUN_BASH_ENV": env.get(b"BASH_ENV", b""),
            b"BOSUN_PIPELINES_FD": b"%d" % self.descriptor,
        }

    def ends(self) -> tuple[PipelineEnd, ...]:
        reports = os.pread(self.descriptor, _MAX_BYTES, 0).decode(errors="replace")
        found = dict.fromkeys(re.findall(r"(?m)^(\d{1,3}(?: \d{1,3})+)\t(.*)", reports))
        return tuple(
            PipelineEnd(tuple(map(int, codes.split())), tuple(commands.split("\t")))
            for codes, commands in found
        )

    def close(self) -> None:
        os.close(self.descriptor)
