"""Files for a program's input and output, which no kill can leave behind."""

import os
from typing import IO


def nameless_file() -> IO[bytes]:
    if hasattr(os, "memfd_create"):
        return open(os.memfd_create("bosun"), "w+b")
    import tempfile  # Second best, since it first tries its folder out with a named file.

    return tempfile.TemporaryFile()
