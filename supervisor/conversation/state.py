"""A conversation: one agent's journal, inbox, model and context window."""

from collections.abc import Sequence

import msgspec

from ...protocol.events import Shown
from ...protocol.images import EncodedImage
from ...protocol.interaction import Pictured
from ..cost.ledger import Ledger
from ..execution.output import Capture, TerminalCapture
from ..frontend import Frontend
from ..journal.entries import ModelChosen
from ..journal.journal import Journal
from ..providers.base import Endpoint
from ..providers.endpoints import connect
from ..providers.model import Model
from ..secrets.redaction import Redactor
from ..secrets.scanner import SecretScanner
from ..settings.config import Config
from ..settings.schema import Settings
from .inbox import Inbox
from .model_info import learn_window
from .trace import Trace, Traced
from .window import ContextWindow

_MAX_SHOWN_IMAGES = 4


class Conversation:
    def __init__(
        self,
        config: Config,
        frontend: Frontend,
        journal: Journal,
        model: Model,
        window: ContextWindow,
        ledger: Ledger,
        parent: "Conversation | None" = None,
    ) -> None:
        self._config, self._model, self._window = config, model, window
        self.frontend, self.journal, self.ledger = frontend, journal, ledger
        self._own: tuple[Model, ContextWindow] | None = None  # While a fallback model stands in for it.
        self._fallbacks_taken = 0
        self.left_early: Endpoint | None = None  # A busy model, after only a few retries.
        self.inbox = Inbox()
        self.main: Conversation = parent.main if parent else self
        self.trace: Trace = parent.trace if parent else Trace()
        self.secret_scanner: SecretScanner = (
            parent.secret_scanner if parent else SecretScanner(frontend.redactor)
        )

    @property
    def model(self) -> Model:
        return self._model

    @property
    def own_model(self) -> Model:
        return self._own[0] if self._own else self._model

    @property
    def window(self) -> ContextWindow:
        return self._window

    @property
    def settings(self) -> Settings:
        return self._config.settings

    @property
    def redactor(self) -> Redactor:
        return self.frontend.redactor

    @property
    def session_id(self) -> str:
        return self.main.journal.header.id

    async def publish(self, event: Shown) -> None:
        """Show it now, and again when the session is resumed."""
        self.journal.append(event)
        await self.frontend.emit(event)

    async def show_images(self, images: Sequence[EncodedImage]) -> None:
        if self.frontend.attendance == "present" and self.settings.images != "off":
            for image in images[:_MAX_SHOWN_IMAGES]:
                await self.frontend.emit(Pictured(image))

    def add_trace(self, traced: Traced) -> None:
        self.trace.add(msgspec.structs.replace(traced, agent=self.frontend.agent_name))

    def new_capture(self, max_bytes: int) -> Capture:
        return Capture(max_bytes, self.journal.new_spool_path(), self.redactor)

    def new_terminal_capture(self, max_bytes: int) -> TerminalCapture:
        return TerminalCapture(max_bytes, self.journal.new_spool_path(), self.redactor)

    def record_model(self) -> None:
        """Before a request, so that it is charged to the model in use."""
        if self.journal.history.model != (chosen := ModelChosen.of(self.model.endpoint)):
            self.journal.append(chosen)

    async def know_price(self) -> None:
        await self.ledger.price(self.model.endpoint)

    async def know_window(self) -> None:
        """Find out the size of the context window. It is done while the model answers the first request."""
        await learn_window(self.window, self.model.endpoint, self.settings, self.ledger)

    def reconnect(self) -> Model:
        """For a subagent that has used its parent's connection. The caller closes the new one."""
        self._model = connect(self._model.endpoint, self.settings)
        return self._model

    def take_fallback(self) -> str | None:
        """The next of `fallback_models`."""
        self._fallbacks_taken += 1
        return next(iter(self.settings.fallback_models[self._fallbacks_taken - 1 :]), None)

    def fall_back_to(self, endpoint: Endpoint) -> Model:
        """Until `end_fallback`. If that never comes, the caller closes the connection."""
        rest = self.settings.fallback_models[self._fallbacks_taken :]
        self._own, used = self._own or (self._model, self._window), self._window.used
        self._model = connect(endpoint, msgspec.structs.replace(self.settings, fallback_models=rest))
        self._window = ContextWindow(endpoint, self.settings)
        self._window.set_used(used)
        return self._model

    async def end_fallback(self) -> None:
        self._fallbacks_taken, self.left_early = 0, None
        if self._own:
            spare, used = self._model, self._window.used
            (self._model, self._window), self._own = self._own, None
            self._window.set_used(used)
            await spare.aclose()
            self.record_model()  # A resumed session starts on it.

    async def switch_model(self, endpoint: Endpoint) -> None:
        earlier, self._model = self._model, connect(endpoint, self.settings)
        self._config.change(**endpoint.as_settings())
        if endpoint.origin != earlier.endpoint.origin:
            used, self._window = self._window.used, ContextWindow(endpoint, self.settings)
            self._window.set_used(used)
        self._window.forget_overflow()
        await earlier.aclose()
