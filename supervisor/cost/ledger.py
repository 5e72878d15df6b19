"""The cost ledger: prices a session's requests, and enforces its budgets."""

import contextlib
from collections.abc import Iterable, Iterator, Sequence

import msgspec
import trio

from ...protocol.conversation import Usage
from ...protocol.system.python import python_environment, python_module
from ...protocol.text import dollars
from ..errors import UsageError
from ..journal.entries import ModelChosen
from ..journal.history import Charge
from ..processes.table import ProcessTable
from ..providers.base import Endpoint
from ..providers.endpoints import VENDORS, connect, is_local
from ..settings.presets import PRESETS
from ..settings.schema import Settings
from .prices import FREE, Price, PriceListing

_LOOKUP_S = 20
_MAX_LISTING_BYTES = 2**16


class Ledger:
    def __init__(
        self,
        charges: Sequence[Charge],
        settings: Settings,
        processes: ProcessTable,
        opened_at: int | None = None,
    ) -> None:
        self.charges = charges  # The journal's own list, which grows.
        self._settings, self._processes = settings, processes
        # Budgets start afresh, or `continue` could never go on.
        self.opened_at = len(charges) if opened_at is None else opened_at
        self._listings: dict[ModelChosen, PriceListing] = {}
        self._looking = trio.Lock()

    @property
    def since_opening(self) -> Sequence[Charge]:
        return self.charges[self.opened_at :]

    async def listing(self, endpoint: Endpoint) -> PriceListing:
        model = ModelChosen.of(endpoint)
        async with self._looking:
            if model not in self._listings:
                found = await (self._ask_server(endpoint) if is_local(endpoint) else self._look_up(model))
                if found:
                    self._listings[model] = found
        return self._listings.get(model, PriceListing())

    def known_price(self, model: ModelChosen) -> Price | None:
        """Without waiting for the table."""
        if rates := self._settings.prices.get(model.model):
            return Price("settings", ((0, rates),))
        if model.provider != "custom" and is_local(model.without_key()):
            return FREE
        return self._listings.get(model, PriceListing()).price

    async def price(self, endpoint: Endpoint) -> Price | None:
        return self.known_price(ModelChosen.of(endpoint)) or (await self.listing(endpoint)).price

    def price_step(self, model: ModelChosen) -> int | None:
        """The size of a prompt above which all of it costs more."""
        price = self.known_price(model)
        return price.tiers[1][0] if price and len(price.tiers) > 1 else None

    def cost(self, charges: Sequence[Charge]) -> float | None:
        """None unless every price is known."""
        costs = list(self._costs(charges))
        return None if None in costs else _total(costs)

    def spent(self) -> float:
        """As far as is known, since the session was opened."""
        return _total(self._costs(self.since_opening))

    def is_reported(self, charge: Charge) -> bool:
        """Whether its cost is the server's own figure."""
        is_given = charge.usage.cost is not None and charge.model.model not in self._settings.prices
        return is_given and _reports_costs(charge.model)

    def _costs(self, charges: Sequence[Charge]) -> Iterator[float | None]:
        prices = {model: self.known_price(model) for model in {charge.model for charge in charges}}
        for charge in charges:
            price = prices[charge.model]
            yield charge.usage.cost if self.is_reported(charge) else price and price.of(charge.usage)

    async def require_price(self, endpoint: Endpoint) -> None:
        model, has_cap = ModelChosen.of(endpoint), self._settings.max_budget_usd is not None
        if has_cap and not (await self.price(endpoint) or _reports_costs(model)):
            entry = msgspec.json.encode({model.model: {"input": 3, "output": 15}}).decode()
            raise UsageError(
                f"The price of {model.model} is not known, so max_budget_usd cannot be kept. Give it in "
                f'dollars for a million tokens in settings.json, as in "prices": {entry}, or 0 if it is free.'
            )

    def spent_budget(self) -> str | None:
        """Why no more requests may be sent."""
        tokens, cap = self._settings.token_budget, self._settings.max_budget_usd
        if tokens and (used := tokens_in(self.since_opening)) >= tokens:
            return f"Stopped: {used:,} tokens are used, and the budget is {tokens:,} (--token-budget)."
        if cap is not None and (spent := self.spent()) > cap:
            return f"Stopped: {dollars(spent)} is spent, and the budget is {dollars(cap)} (--max-budget-usd)."
        return None

    async def _ask_server(self, endpoint: Endpoint) -> PriceListing | None:
        """A port on localhost may be a tunnel to a paid model. None if the server does not answer yet."""
        if endpoint.provider != "custom":
            return PriceListing(FREE)
        from ..providers.lookup import is_self_hosted

        async with contextlib.aclosing(connect(endpoint, self._settings)) as model:
            is_free = await is_self_hosted(model)
        return None if is_free is None else PriceListing(FREE if is_free else None)

    async def _look_up(self, model: ModelChosen) -> PriceListing:
        vendor = (PRESETS[model.provider].price_list or model.provider) if model.provider in VENDORS else ""
        argv = [*python_module(f"{__package__}.table"), model.model, model.base_url, vendor]
        with trio.move_on_after(_LOOKUP_S), contextlib.suppress(OSError, ValueError, msgspec.DecodeError):
            output = await self._processes.read_output(
                argv, _MAX_LISTING_BYTES, env=python_environment(), cwd="/"
            )
            return msgspec.json.decode(output or b"", type=PriceListing)
        return PriceListing()


def _total(costs: Iterable[float | None]) -> float:
    return round(sum(filter(None, costs), 0.0), 8)


def _reports_costs(model: ModelChosen) -> bool:
    """Another server's figure may be in any unit."""
    return model.provider == "openrouter"


def usage_of(charges: Sequence[Charge]) -> Usage:
    return sum((charge.usage for charge in charges), Usage())


def tokens_in(charges: Sequence[Charge]) -> int:
    return sum(charge.usage.input + charge.usage.output for charge in charges)
