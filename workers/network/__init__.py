"""The network worker: it carries connections between a sandbox's network and the machine's."""

from ..startup import import_msgspec

import_msgspec()
