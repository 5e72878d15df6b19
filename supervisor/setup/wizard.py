"""The set-up wizard: it asks for a provider, an address, an API key and a model, where each is missing."""

import msgspec
from msgspec.structs import replace

from ...protocol.events import Option
from ..errors import UsageError, UserError
from ..providers.base import Endpoint
from ..providers.endpoints import (
    address_of,
    checked_url,
    configured_provider,
    endpoint_at,
    lacks_key,
    models_at,
    no_models,
    with_model,
)
from ..providers.errors import NO_MODEL_LIST, ModelError
from ..providers.http import can_carry_key
from ..providers.keys import KeyStore, mask_key
from ..settings.presets import PRESETS, default_model
from ..settings.schema import Settings, provider_at
from .dialog import Dialog, DismissedError
from .discovery import DiscoveredServer, discover_providers
from .key_prompt import ask_for_key, require_no_key_command, why_not_a_key
from .probe import try_model

_ELSEWHERE = Option("address", "Another address", "vLLM, LiteLLM, a gateway, or a server on another machine")
_ADDRESS_FORMS = {
    "vertex": "https://aiplatform.googleapis.com/v1/projects/PROJECT/locations/global",
    "azure": "https://RESOURCE.services.ai.azure.com",
}


class Chooser(msgspec.Struct, frozen=True):
    settings: Settings
    keys: KeyStore
    dialog: Dialog
    must_answer: bool = False  # Otherwise a request, which may cost money, is sent only to try a key.
    must_save: bool = False  # Even a key that the environment has too.

    async def choose(self) -> Endpoint:
        """After a choice that does not work, the list is shown again."""
        while True:
            try:
                return await self.complete(await self.pick_provider())
            except DismissedError:
                raise
            except UserError as error:
                await self.dialog.warn(str(error))

    async def complete(self, endpoint: Endpoint) -> Endpoint:
        """It may lack its key and its model."""
        if lacks_key(endpoint):
            endpoint = await ask_for_key(endpoint, self.dialog)
        elif self._is_new_server(endpoint):
            endpoint = await ask_for_key(endpoint, self.dialog, may_be_none=True)
        return await self.prove(endpoint)

    async def prove(self, endpoint: Endpoint) -> Endpoint:
        """Asks again for whichever of key and model the server refuses. A new key is saved if it works."""
        while True:
            try:
                endpoint = replace(endpoint, model=endpoint.model or await self._pick_model(endpoint))
                if self.must_answer or self._needs_a_check(endpoint):
                    await self.verify(endpoint)
                return endpoint
            except ModelError as error:
                endpoint = await self._corrected(endpoint, error)

    async def verify(self, endpoint: Endpoint) -> None:
        await try_model(endpoint, self.settings, self.dialog)
        self.keys.record_check(endpoint.key, accepted=True)
        if endpoint.key and (self.must_save or endpoint.key != self._known_key(endpoint)):
            variable = self.keys.save(endpoint.provider, endpoint.base_url, endpoint.key)
            await self.dialog.say(
                f"The key {mask_key(endpoint.key)} works, and is saved in {self.keys.path}."
            )
            if variable:
                await self.dialog.warn(
                    f"{variable} is set, and wins over the saved key at each start. Unset it."
                )

    async def _corrected(self, endpoint: Endpoint, error: ModelError) -> Endpoint:
        if error.kind == "key" and not endpoint.key_command:
            if endpoint.key == self._known_key(endpoint):
                self.keys.record_check(endpoint.key, accepted=False)
            verdict = "did not accept the API key" if endpoint.key else "needs an API key"
            # Without the error's advice, which is to come here.
            await self.dialog.warn(f"{endpoint.server} {verdict}.\n{error.words}".rstrip())
            return await ask_for_key(endpoint, self.dialog)
        if error.kind not in ("not_found", "no_tools") or not endpoint.model:
            raise error
        await self.dialog.warn(str(error))
        return replace(endpoint, model="")

    async def pick_provider(self) -> Endpoint:
        await self.dialog.doing("looking for servers and keys")
        current = configured_provider(self.settings)
        seen = await discover_providers(self.settings, self.keys)
        seen.sort(key=lambda one: (one.provider != current, not one.is_ready))
        options = [Option(one.provider, PRESETS[one.provider].label, one.state) for one in seen]
        key = await self.dialog.pick("Which provider?", [*options, _ELSEWHERE], seen[0].provider)
        if key == _ELSEWHERE.key:
            base_url = await self._address(None)
            return endpoint_at(provider_at(base_url), base_url, "", self.keys)
        [chosen] = (one for one in seen if one.provider == key)
        is_unknown = not chosen.base_url or (chosen.is_server and not chosen.answers)
        base_url = await self._address(chosen) if is_unknown else chosen.base_url
        return endpoint_at(chosen.provider, base_url, "", self.keys)

    async def _address(self, expected: DiscoveredServer | None) -> str:
        body = "Start the server, or say where it is." if expected else "As in http://localhost:8000/v1."
        if expected and expected.provider in _ADDRESS_FORMS:
            body = f"As in {_ADDRESS_FORMS[expected.provider]}."
        default = expected.base_url if expected and expected.base_url else None
        while True:
            answer = await self.dialog.line("Address of the server", default, body)
            try:
                return checked_url(answer)
            except UsageError:
                body = "An address starts with http:// or https://, as in http://localhost:8000/v1."

    async def _pick_model(self, endpoint: Endpoint) -> str:
        await self.dialog.doing(f"asking {endpoint.server} for its models")
        is_current = configured_provider(self.settings) in (endpoint.provider, None)
        preferred = (is_current and self.settings.model) or default_model(
            endpoint.provider, endpoint.base_url
        )
        try:
            names = await models_at(endpoint, self.settings, self.dialog.emit)
        except ModelError as error:
            if error.kind not in NO_MODEL_LIST:
                raise
            return await self._typed_model(preferred, f"{error}\nIf the address is right, name the model.")
        if not names and PRESETS[endpoint.provider].is_local:
            raise UserError(no_models(endpoint))
        if not names:
            return await self._typed_model(preferred, f"{endpoint.server} lists none.")
        names.sort(key=lambda name: name != preferred)
        return await self.dialog.pick("Which model?", (Option(name, name) for name in names), names[0])

    async def _typed_model(self, preferred: str, reason: str) -> str:
        if not (name := await self.dialog.line("Name of the model", preferred or None, reason)):
            raise DismissedError
        return name

    def _known_key(self, endpoint: Endpoint) -> str | None:
        return (key := self.keys.find(endpoint.provider, endpoint.base_url)) and key.value

    def _needs_a_check(self, endpoint: Endpoint) -> bool:
        key = endpoint.key
        return bool(key and (key != self._known_key(endpoint) or self.keys.is_rejected(key)))

    def _is_new_server(self, endpoint: Endpoint) -> bool:
        """Many list their models to anyone, and want a key only for a reply."""
        is_new = endpoint.provider == "custom" and endpoint.base_url != address_of("custom", self.settings)
        return is_new and not endpoint.has_key and can_carry_key(endpoint.base_url)


async def log_in(settings: Settings, keys: KeyStore, dialog: Dialog) -> Endpoint:
    """Replace a key. The old one stays until the model has answered to the new."""
    chooser = Chooser(settings, keys, dialog, must_answer=True, must_save=True)
    endpoint = _configured(settings, keys) or await chooser.pick_provider()
    return await chooser.prove(await ask_for_key(endpoint, dialog))


async def log_in_with(key: str, settings: Settings, keys: KeyStore, dialog: Dialog) -> None:
    """Asks nothing."""
    if not (endpoint := _configured(settings, keys)):
        raise UsageError("Say whose key it is, as in: bosun login --provider anthropic")
    require_no_key_command(endpoint)
    if fault := why_not_a_key(key):
        raise UsageError(fault)
    endpoint = await with_model(replace(endpoint, key=key), settings, dialog.emit)
    await Chooser(settings, keys, dialog, must_save=True).verify(endpoint)


def _configured(settings: Settings, keys: KeyStore) -> Endpoint | None:
    """Without its present key, which may be unfit to send."""
    if not (provider := configured_provider(settings)):
        return None
    base_url = address_of(provider, settings)
    keys.start_on(provider, base_url, settings)
    return Endpoint(
        provider,
        settings.model or default_model(provider, base_url),
        base_url,
        PRESETS[provider].key_variable,
        key_command=keys.command(provider, base_url) if settings.api_key_command else None,
        headers=tuple(keys.headers(provider, base_url)[0].items()),
    )
