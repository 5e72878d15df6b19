"""Price lookup: finds one model in genai-prices, and prints its `PriceListing`.

A program of its own: loading that package takes a third of a second, in which Esc would go unheard.
"""

import datetime
import re
import sys
from decimal import Decimal

import msgspec
from genai_prices.data_snapshot import get_snapshot
from genai_prices.types import ModelInfo, ModelPrice, TieredPrices

from ..settings.schema import Rates
from .prices import Price, PriceListing

_RELEASE = re.compile(r"([-@](\d{4}-?\d\d-?\d\d|latest))?(-v\d:\d)?$")
_HOSTING = re.compile(r"^(.*/)?([a-z-]+\.)*(?=[a-z])")  # As in "bedrock/us.anthropic."


def look_up(model: str, base_url: str, vendor: str | None) -> PriceListing:
    """Behind a gateway, only the window is taken: the gateway sets its own prices."""
    if found := _find(model, vendor, None if vendor else base_url):
        return PriceListing(
            _price(found.get_prices(datetime.datetime.now(datetime.UTC))), found.context_window
        )
    found = _find(_HOSTING.sub("", model), None, None)
    return PriceListing(window=found.context_window if found else None)


def _find(model: str, vendor: str | None, base_url: str | None) -> ModelInfo | None:
    try:
        _, found = get_snapshot().find_provider_model(model, None, vendor, base_url)
    except LookupError:
        return None
    # The package also matches by prefix, which would give a new model the price of an old one.
    return found if _stem(found.id) == _stem(model) else None


def _stem(name: str) -> str:
    return _RELEASE.sub("", _HOSTING.sub("", name.lower())).replace(".", "-").removesuffix("-0")


def _price(listed: ModelPrice) -> Price | None:
    columns = (listed.input_mtok, listed.output_mtok, listed.cache_read_mtok, listed.cache_write_mtok)
    starts = {tier.start for column in columns if isinstance(column, TieredPrices) for tier in column.tiers}
    tiers: list[tuple[int, Rates]] = []
    for start in sorted({0, *starts}):
        prompt, output, cache_read, cache_write = (_rate(column, start) for column in columns)
        if prompt is None or output is None:
            return None
        tiers.append((start, Rates(prompt, output, cache_read, cache_write)))
    return Price("table", tuple(tiers))


def _rate(column: Decimal | TieredPrices | None, start: int) -> float | None:
    if isinstance(column, TieredPrices):
        reached = [tier for tier in column.tiers if tier.start <= start]
        column = max(reached, key=lambda tier: tier.start).price if reached else column.base
    return None if column is None else float(column)


if __name__ == "__main__":
    name, address, provider = sys.argv[1:]
    sys.stdout.buffer.write(msgspec.json.encode(look_up(name, address, provider or None)))
