"""The file worker: reads, searches and edits."""

from ..startup import import_msgspec

import_msgspec()
