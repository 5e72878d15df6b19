"""The model and the effort, as an editor's pickers set them: for this session, and without a word."""

from msgspec.structs import replace

from ...protocol.interaction import ModelsListed, OptionSet
from ...protocol.requests import SetOption
from ...protocol.text import valid_text
from ..agent.state import Agent
from ..errors import UsageError, UserError
from ..providers.endpoints import models_at
from .base import one_of
from .models import EFFORTS
from .switch_model import use_endpoint


async def set_option(agent: Agent, request: SetOption, *, is_busy: bool) -> None:
    try:
        if request.name == "effort":
            level = one_of(request.to, EFFORTS)
            agent.config.change(reasoning_effort=None if level == "default" else level)
        elif is_busy:
            raise UsageError("The model can be switched once the turn has ended.")
        else:
            endpoint = replace(agent.conversation.model.endpoint, model=request.to)
            await agent.conversation.ledger.require_price(endpoint)
            await use_endpoint(agent, endpoint)
    except UserError as error:
        await agent.frontend.emit(OptionSet(valid_text(str(error))))
    else:
        await agent.frontend.publish_status()
        await agent.frontend.emit(OptionSet())


async def list_models(agent: Agent) -> None:
    try:
        names = await models_at(agent.conversation.model.endpoint, agent.settings)
    except UserError:  # A server need not have a list, and any other fault meets the next request too.
        names = []
    await agent.frontend.emit(ModelsListed(tuple(map(valid_text, names))))
