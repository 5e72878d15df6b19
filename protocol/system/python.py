"""The command line that runs one of bosun's modules in a Python process of its own."""

import sys


def python_module(name: str) -> tuple[str, ...]:
    """Its command line. Neither the working directory nor PYTHONPATH is on its import path.

    File names are UTF-8 whatever the locale, so that all of bosun's processes agree on them.
    """
    return (sys.executable, "-P", "-E", "-X", "utf8", "-m", name)
