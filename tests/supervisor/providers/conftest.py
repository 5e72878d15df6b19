import json
import os
from contextlib import aclosing

import msgspec
import pytest

from bosun.protocol.conversation import Text, ToolSchema, User
from bosun.supervisor.providers.base import Endpoint, ModelParams, ModelRequest
from bosun.supervisor.providers.model import StreamListener, open_model, wire_named
from bosun.supervisor.providers.normalize import normalize_messages
from bosun.supervisor.providers.quirks import quirks_of
from bosun.supervisor.settings.presets import PRESETS

_TOOL = ToolSchema("look", "Look at it.", {"type": "object", "properties": {"at": {"type": "string"}}})


@pytest.fixture(params=["anthropic", "openai", "custom", "ollama"])
def provider(request):
    """One for each wire."""
    return request.param


@pytest.fixture(scope="session")
def asking():
    def request(*messages, **tuning):
        return ModelRequest("Be brief.", [_TOOL], messages or [User((Text("hi"),))], ModelParams(**tuning))

    return request


@pytest.fixture(scope="session")
def body(asking):
    """What a model is first sent, with no server involved."""

    def encode(provider, name, *messages, **tuning):
        endpoint = Endpoint(provider, name, PRESETS[provider].base_url, "")
        request = asking(*normalize_messages(messages, endpoint.origin), **tuning)
        fields = wire_named(PRESETS[provider].wire).body(
            endpoint, request, quirks_of(endpoint, PRESETS[provider].wire)
        )
        return json.loads(msgspec.json.encode(fields))

    return encode


@pytest.fixture(scope="session")
def decode():
    def reply(wire, *events):
        decoder = wire_named(wire).decoder()
        for event in events:
            decoder.feed(json.dumps(event))
        return decoder.finish()

    return reply


@pytest.fixture
def connect(model, monkeypatch):
    for name in list(os.environ):
        if name.lower().endswith("_proxy") or name.endswith(("_CERT_FILE", "_CA_BUNDLE", "_CA_CERTS")):
            monkeypatch.delenv(name)

    def opened(provider="custom", name="test-model", *, url=None, key=None):
        endpoint = Endpoint(provider, name, url or model.url, PRESETS[provider].key_variable, key)
        return aclosing(open_model(endpoint, first_byte_s=30, idle_s=30, max_retries=0))

    return opened


@pytest.fixture
def heard():
    return _Heard()


class _Heard:
    def __init__(self):
        self.deltas, self.retries = [], []
        self.listener = StreamListener(delta=self._delta, retrying=self._retrying)

    async def _delta(self, delta):
        self.deltas.append(delta)

    async def _retrying(self, retrying):
        self.deltas.clear()
        self.retries.append(retrying)
