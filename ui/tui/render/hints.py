"""A line of keys, each with a word on what it does."""

from collections.abc import Mapping

from rich.segment import Segment

from .palette import Palette
from .rows import BOLD


def hint_spans(hints: Mapping[str, str], palette: Palette) -> list[Segment]:
    pairs = (
        (Segment("  "), Segment(key, BOLD), Segment(f" {word}", palette.dim)) for key, word in hints.items()
    )
    return [span for pair in pairs for span in pair][1:]
