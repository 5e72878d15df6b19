"""Model providers: one module for each wire protocol, and the HTTP client that they share."""

import sys

# httpx imports its optional command line whenever click and rich are installed, which doubles its import
# time. It copes with an ImportError there, and None in sys.modules raises one.
sys.modules.setdefault("httpx._main", None)  # pyright: ignore[reportArgumentType]
