"""The web worker: fetches one address, and turns what comes back into text."""

import sys

# httpx would import its optional command line, which takes longer than all the rest of it.
sys.modules.setdefault("httpx._main", None)  # pyright: ignore[reportArgumentType]
