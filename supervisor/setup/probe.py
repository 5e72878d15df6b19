"""Probe a model with a request of a few dozen tokens, to see that it answers."""

from contextlib import aclosing

from ...protocol.conversation import Text, ToolSchema, User
from ..conversation.window import ContextWindow
from ..providers.base import Endpoint, ModelParams, ModelRequest
from ..providers.endpoints import connect
from ..providers.errors import ModelError
from ..providers.lookup import describe_model
from ..providers.model import StreamListener
from ..settings.schema import Settings
from .dialog import Dialog

# A model that cannot take tools is of no use here, and says so only when it is offered one.
_TOOL = ToolSchema("ping", "Checks the connection.", {"type": "object", "properties": {}})
_MAX_TOKENS = 64


async def try_model(endpoint: Endpoint, settings: Settings, dialog: Dialog) -> None:
    """Raises `ModelError`."""
    await dialog.doing(f"waiting for {endpoint.model} to answer")
    window = ContextWindow(endpoint, settings)
    async with aclosing(connect(endpoint, settings)) as model:
        if window.ordered:  # Loaded with the window of the session, it need not be loaded again.
            info = await describe_model(model)
            window.settle(info.window, "server", configured=info.configured_window)
        tuning = ModelParams(effort="off", max_tokens=_MAX_TOKENS, window=window.ordered)
        request = ModelRequest(
            "This is a check of the connection.", [_TOOL], [User((Text("Say OK."),))], tuning
        )
        reply = await model.ask(request, StreamListener(retrying=dialog.emit))
    if not (reply.parts or reply.usage.output):
        raise ModelError(
            "malformed", f"{endpoint.model} gave an empty reply. Try again, or choose another model."
        )
