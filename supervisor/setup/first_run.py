"""First-run set-up, which `bosun init` repeats: choose a working model, then a permission mode."""

from collections.abc import Mapping

from ...protocol.events import Option
from ..errors import UserError
from ..processes.table import ProcessTable
from ..providers.base import Endpoint
from ..providers.endpoints import choose_endpoint
from ..providers.keys import KeyStore
from ..settings.files import save_setting
from ..settings.layers import Layer
from ..settings.loader import Configuration
from .dialog import Dialog, DismissedError
from .sandbox_check import probe_sandbox
from .save import remember
from .wizard import Chooser

_SANDBOX_MODES = (
    Option("sandboxed", "sandboxed", "recommended: what stays in the sandbox runs without asking"),
    Option("auto", "auto", "the same, and commands reach any host without asking"),
)
_OTHER_MODES = (
    Option("accept-edits", "accept-edits", "edits run; commands that change something ask"),
    Option("ask", "ask", "every edit asks, and every command that changes something"),
    Option("readonly", "readonly", "nothing is changed"),
)
_WHY_NOT_OFFERED = (
    "The sandbox does not work in full here, so sandboxed and auto are not offered. `bosun doctor` says why."
)
_WHAT_STILL_ASKS = (
    "The sandbox works here: commands can write only in the project. In sandboxed, bosun asks before a "
    "command reaches a new host, before a read elsewhere in your home folder, and before leaving the sandbox "
    "(git push, gh, docker)."
)


async def set_up(
    configuration: Configuration,
    keys: KeyStore,
    dialog: Dialog,
    env: Mapping[str, str],
    processes: ProcessTable,
    *,
    starts_over: bool = False,
) -> tuple[Configuration, Endpoint]:
    """Unless it starts over, it goes on from the provider that the settings name."""
    endpoint = await _working_endpoint(configuration, keys, dialog, starts_over)
    values, caveat = endpoint.as_settings(), remember(endpoint, configuration, keys)
    await dialog.say(f"{endpoint.model} at {endpoint.server} has answered, and is now your model.")
    if caveat:
        await dialog.warn(caveat)
    if mode := await _choose_permission_mode(configuration, dialog, env, processes):
        save_setting(configuration.home, "permission", mode)
        values["permission"] = mode
    return configuration.under(Layer("set-up", values)), endpoint


async def _working_endpoint(
    configuration: Configuration, keys: KeyStore, dialog: Dialog, starts_over: bool
) -> Endpoint:
    settings = configuration.settings
    chooser = Chooser(settings, keys, dialog, must_answer=True)
    if settings.provider or settings.base_url:
        try:
            named = choose_endpoint(settings, keys)  # This also settles whose key CUSTOM_API_KEY is.
            if not starts_over:
                return await chooser.complete(named)
        except DismissedError:
            raise
        except UserError as error:
            await dialog.warn(str(error))
    return await chooser.choose()


async def _choose_permission_mode(
    configuration: Configuration, dialog: Dialog, env: Mapping[str, str], processes: ProcessTable
) -> str | None:
    if any("permission" in layer.values for layer in configuration.layers):
        return None
    backend, shortfall = await probe_sandbox(configuration, env, processes)
    title = "How should bosun work?"
    try:
        if backend and not shortfall:
            return await dialog.pick(title, (*_SANDBOX_MODES, *_OTHER_MODES), "sandboxed", _WHAT_STILL_ASKS)
        return await dialog.pick(title, _OTHER_MODES, "ask", _WHY_NOT_OFFERED)
    except DismissedError:
        return None
