"""A quicker start for the workers that every session has."""

import importlib
import sys


def import_msgspec() -> None:
    """Without typing_extensions, which it can do without, and which would be a tenth of the start."""
    if "typing_extensions" not in sys.modules:
        sys.modules["typing_extensions"] = None  # pyright: ignore[reportArgumentType]
        importlib.import_module("msgspec")
        del sys.modules["typing_extensions"]
