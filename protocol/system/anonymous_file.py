"""Anonymous files for a program's input and output, which no kill can leave behind."""

import contextlib
from typing import IO

from .linux import memfd_create


def anonymous_file() -> IO[bytes]:
    with contextlib.suppress(OSError):
        return open(memfd_create(), "w+b")
    import tempfile  # Second best, since it first tries its folder out with a named file.

    return tempfile.TemporaryFile()
