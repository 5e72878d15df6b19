"""The supervisor as a process of its own, speaking frames on the socket whose descriptor is its argument."""

import sys

from ..protocol.system.garbage import postpone_gc, resume_gc


def main() -> None:
    postpone_gc()
    from .server.process import run

    resume_gc()
    run(int(sys.argv[1]))


main()
