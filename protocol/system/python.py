"""The command line that runs one of bosun's modules in a Python process of its own."""

import os
import sys


def python_module(name: str) -> tuple[str, ...]:
    """Its command line. Neither the working directory nor PYTHONPATH is on its import path.

    File names are UTF-8 whatever the locale, so that all of bosun's processes agree on them.
    """
    return (sys.executable, "-P", "-E", "-X", "utf8", "-m", name)


def python_environment() -> dict[str, str]:
    """The least that it needs: a Python that was moved after it was built finds its library only by this."""
    return {name: os.environ[name] for name in ("LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH") if name in os.environ}
