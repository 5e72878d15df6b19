"""A model's price. One that is not known is never guessed."""

from typing import Literal

import msgspec

from ...protocol.conversation import Usage
from ..settings.schema import Rates

_HOUR_FACTOR = 2  # Of the price of input, for what Anthropic keeps in its cache for an hour.


class Price(msgspec.Struct, frozen=True):
    source: Literal["settings", "table", "local"]
    # Rising. All of a request is billed at the last rates whose threshold its prompt exceeds.
    tiers: tuple[tuple[int, Rates], ...]

    def of(self, usage: Usage) -> float:
        exceeded = (rates for threshold, rates in reversed(self.tiers) if usage.input > threshold)
        rates = next(exceeded, self.tiers[0][1])
        for_an_hour = min(usage.cache_write_1h, usage.cache_write)
        return (
            max(usage.input - usage.cache_read - usage.cache_write, 0) * rates.input
            + usage.cache_read * (rates.input if rates.cache_read is None else rates.cache_read)
            + (usage.cache_write - for_an_hour)
            * (rates.input if rates.cache_write is None else rates.cache_write)
            + for_an_hour * rates.input * _HOUR_FACTOR
            + usage.output * rates.output
        ) / 1e6


class PriceListing(msgspec.Struct, frozen=True):
    """What the built-in table says of a model."""

    price: Price | None = None
    window: int | None = None


FREE = Price("local", ((0, Rates(0, 0)),))
