"""The checkpoint worker: saves files before a call changes them, and restores them on undo."""

from ..startup import import_msgspec

import_msgspec()
