"""Model discovery: asking a server for its models, and for one model's context window and vision."""

import contextlib
import json
import re
from collections.abc import Awaitable, Callable
from typing import Any
from urllib.parse import quote

import httpx
import trio
from msgspec.structs import replace

from ..settings.presets import PRESETS
from . import http, listings
from .base import ModelInfo
from .errors import NO_MODEL_LIST, ModelError, ProviderError
from .model import Model, OnRetry, expire_key
from .retries import Retries

_LIST_S = 10.0
_DESCRIBE_S = 4.0  # A first request waits for it.
_MAX_BYTES = 16 * 2**20
_MAX_PAGES = 10
_CANNOT_CHAT = re.compile(r"embed|rerank|whisper|\btts\b|dall-e|moderation|transcribe", re.IGNORECASE)

_Source = Callable[[Model], Awaitable[ModelInfo | None]]


async def list_models(model: Model, retrying: OnRetry | None = None) -> list[ModelInfo]:
    """Those that can hold a conversation, in the server's order. Raises `ModelError`.

    A server that is busy or loading is waited for only if there is someone to tell.
    """
    if (preset := PRESETS[model.endpoint.provider]).is_cloud:
        raise ModelError("not_found", f"{preset.label} does not list the models that an account may use.")
    retries, was_renewed = Retries(model.max_retries, model.endpoint.base_url), False
    while True:
        keyed = await model.with_key()  # A command may take longer than a list.
        try:
            with trio.move_on_after(_LIST_S):
                return [info for info in await _listed(model) if not _CANNOT_CHAT.search(info.name)]
            raise ProviderError("unreachable", f"No list of models came within {_LIST_S:g} s.")
        except ProviderError as error:
            if was_renewed := expire_key(keyed, error) and not was_renewed:
                continue
            if retrying is None or (wait_s := retries.wait_s(error)) is None:
                raise error.explained(replace(keyed, model="")) from None
            await model.wait(wait_s, error, retrying)


async def describe_model(model: Model) -> ModelInfo:
    """Never raises."""
    sources = _SOURCES.get(model.endpoint.provider, (_from_list,))
    answers: dict[_Source, ModelInfo | None] = {}

    async def consult(source: _Source) -> None:
        with contextlib.suppress(ProviderError, ModelError):
            answers[source] = await source(model)

    with trio.move_on_after(_DESCRIBE_S):
        async with trio.open_nursery() as nursery:
            for source in sources:
                nursery.start_soon(consult, source)
    known = [info for source in sources if (info := answers.get(source))]
    return ModelInfo(
        model.endpoint.model,
        next((info.window for info in known if info.window), None),
        next((info.takes_images for info in known if info.takes_images is not None), None),
        next((info.slots for info in known if info.slots), None),
        max((info.configured_window for info in known), default=0),
    )


async def is_self_hosted(model: Model) -> bool | None:
    """Whether its server says that it runs the model itself. None if it cannot be asked now."""
    with trio.move_on_after(_DESCRIBE_S):
        try:
            listed = await _listed(model)
        except ProviderError as error:
            return False if error.kind in NO_MODEL_LIST else None
        # llama.cpp answers to any name.
        info = listings.find_model(listed, model.endpoint.model) or (listed[0] if len(listed) == 1 else None)
        return bool(info and info.is_self_hosted)
    return None


async def _listed(model: Model) -> list[ModelInfo]:
    endpoint = model.endpoint
    if endpoint.provider == "ollama":
        return listings.parse_model_list(await _fetch(model, endpoint.root_url("/api/tags")))
    if endpoint.provider == "gemini":  # It lists "models/NAME", and is asked for NAME.
        listed = listings.parse_model_list(await _fetch(model, endpoint.url("/models")))
        return [replace(info, name=info.name.removeprefix("models/")) for info in listed]
    if endpoint.provider != "anthropic":
        return listings.parse_model_list(await _fetch(model, endpoint.url("/models")))
    found: list[ModelInfo] = []
    for _ in range(_MAX_PAGES):
        after = {"after_id": found[-1].name} if found else {}
        page = await _fetch(model, endpoint.root_url("/v1/models"), query={"limit": "1000", **after})
        found += listings.parse_model_list(page)
        if not listings.value_at(page, "has_more"):
            break
    return found


async def _from_list(model: Model) -> ModelInfo | None:
    return listings.find_model(await _listed(model), model.endpoint.model)


async def _from_anthropic(model: Model) -> ModelInfo | None:
    """The list has dated names only, and this resolves an alias."""
    url = model.endpoint.root_url(f"/v1/models/{quote(model.endpoint.model, safe='')}")
    try:
        return listings.parse_model(await _fetch(model, url))
    except ProviderError:
        return await _from_list(model)


async def _from_llamacpp(model: Model) -> ModelInfo | None:
    query = {"model": model.endpoint.model}  # A server with several models needs it.
    return listings.llamacpp_props(await _fetch(model, model.endpoint.root_url("/props"), query=query))


async def _from_lmstudio(model: Model) -> ModelInfo | None:
    page = await _fetch(model, model.endpoint.root_url("/api/v0/models"))
    return listings.find_model(listings.parse_model_list(page), model.endpoint.model)


async def _from_ollama(model: Model) -> ModelInfo | None:
    shown = await _fetch(model, model.endpoint.root_url("/api/show"), body={"model": model.endpoint.model})
    return listings.ollama_show(shown)


async def _from_ollamas_memory(model: Model) -> ModelInfo:
    """A loaded model shows the window that the server is set to."""
    loaded = listings.parse_model_list(await _fetch(model, model.endpoint.root_url("/api/ps")))
    running = listings.find_model(loaded, model.endpoint.model)
    return ModelInfo("", configured_window=(running and running.window) or 0)


async def _from_ollama_behind_v1(model: Model) -> ModelInfo | None:
    """The trained window would mislead, since /v1 cannot ask for it."""
    running, shown = await _from_ollamas_memory(model), await _from_ollama(model)
    return ModelInfo("", running.configured_window or None, shown and shown.takes_images)


# Asked all at once. Where two answer, the earlier is believed.
_SOURCES: dict[str, tuple[_Source, ...]] = {
    "anthropic": (_from_anthropic,),
    **{name: () for name, preset in PRESETS.items() if preset.is_cloud},
    "ollama": (_from_ollama, _from_ollamas_memory),
    "llamacpp": (_from_llamacpp, _from_list),
    "lmstudio": (_from_lmstudio,),
    "custom": (_from_llamacpp, _from_lmstudio, _from_ollama_behind_v1, _from_list),
}


async def _fetch(
    model: Model, url: str, *, query: dict[str, str] | None = None, body: dict[str, str] | None = None
) -> Any:
    method, headers = "POST" if body else "GET", model.headers(await model.with_key())
    try:
        address = httpx.URL(url).copy_merge_params(query) if query else url
        async with model.client.stream(method, address, headers=headers, json=body) as response:
            if not response.is_success:
                raise await http.error_from_response(response)
            data = await http.read_body(response, _MAX_BYTES)
    except http.TRANSPORT_ERRORS as error:
        raise http.connection_error(error, url, has_answered=False) from None
    try:
        return json.loads(data)
    except (ValueError, RecursionError):
        raise ProviderError("malformed", data[:1000].decode(errors="replace")) from None
