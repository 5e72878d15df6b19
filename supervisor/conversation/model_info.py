"""Looking up the size of a model's context window, from its server or the built-in table."""

from contextlib import aclosing

from ..cost.ledger import Ledger
from ..providers.base import Endpoint
from ..providers.endpoints import connect
from ..settings.schema import Settings
from .window import ContextWindow


async def learn_window(window: ContextWindow, endpoint: Endpoint, settings: Settings, ledger: Ledger) -> None:
    if window.is_settled:
        return
    async with window.looking:
        if not window.is_settled:
            from ..providers.lookup import describe_model

            has_answered = window.has_answered
            # A connection of its own, since the session's closes when the model is switched.
            async with aclosing(connect(endpoint, settings)) as model:
                info = await describe_model(model)
            listed = info.window or (await ledger.listing(endpoint)).window
            source = "server" if info.window else "table"
            window.settle(listed, source, is_final=has_answered, configured=info.configured_window)
