"""The shell worker: owns one tree of processes at a time, and relays what it prints."""

from ..startup import import_msgspec

import_msgspec()
