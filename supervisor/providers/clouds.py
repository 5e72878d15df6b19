"""Bedrock, Vertex AI and Azure. Each serves several vendors' models, each on that vendor's own wire."""

import re
from typing import Any
from urllib.parse import quote, urlsplit

from msgspec.structs import replace

from ..settings.presets import NEWEST_CLAUDE, PRESETS, WireName
from .base import Endpoint, ModelRequest, Quirks, Wire

_PATHS: dict[WireName, str] = {"anthropic": "/anthropic", "responses": "/openai/v1", "chat": "/v1"}
_INFERENCE_PROFILE = r"(global|us|us-gov|eu|apac|jp|au|ca)\."
_VERTEX_VERSION = "vertex-2023-10-16"


def wire_at_cloud(endpoint: Endpoint) -> WireName:
    """On Azure the name is a deployment's, and may say nothing. Then the address does."""
    name = endpoint.model.lower()
    if re.search(r"claude|sonnet|opus|haiku|fable", name):
        return "anthropic"
    if endpoint.provider == "vertex":
        return "chat"
    if re.search(r"gpt-\d|^o\d", name):
        return "responses"
    if endpoint.provider == "bedrock":
        return "chat"
    return "anthropic" if endpoint.base_url.endswith(_PATHS["anthropic"]) else "responses"


def claude_beside(endpoint: Endpoint, family: str) -> str | None:
    """The family's newest model, with the prefix (`eu.anthropic.`) of the Claude in use, if one is."""
    if family in endpoint.model:
        return endpoint.model
    prefix = re.match(r"([a-z-]+\.)*(?=claude)", endpoint.model)
    return prefix[0] + NEWEST_CLAUDE[family] if prefix else None


def as_cloud_serves_it(wire: Wire, name: WireName, provider: str) -> Wire:
    if provider != "vertex":
        return replace(wire, url=lambda endpoint: wire.url(_routed(endpoint, name)))
    if name == "chat":
        return replace(
            wire,
            url=lambda endpoint: endpoint.url("/endpoints/openapi/chat/completions"),
            body=lambda endpoint, request, quirks: wire.body(_with_publisher(endpoint), request, quirks),
        )

    def body(endpoint: Endpoint, request: ModelRequest, quirks: Quirks) -> dict[str, Any]:
        fields = wire.body(endpoint, request, quirks)
        del fields["model"]
        return {"anthropic_version": _VERTEX_VERSION, **fields}

    return replace(wire, url=_vertex_url, body=body)


def _vertex_url(endpoint: Endpoint) -> str:
    return endpoint.url(f"/publishers/anthropic/models/{quote(endpoint.model, safe='@')}:streamRawPredict")


def _with_publisher(endpoint: Endpoint) -> Endpoint:
    return endpoint if "/" in endpoint.model else replace(endpoint, model=f"google/{endpoint.model}")


def is_at_bedrock_runtime(endpoint: Endpoint) -> bool:
    return urlsplit(_routed(endpoint, "anthropic").base_url).netloc.startswith("bedrock-runtime.")


def _routed(endpoint: Endpoint, name: WireName) -> Endpoint:
    """A gateway's address is left as it is, unless it has the cloud's own layout."""
    parts = urlsplit(endpoint.base_url)
    root = re.sub(r"/(anthropic|openai/v1)$", "", parts.path)
    if root == parts.path and (root or not PRESETS[endpoint.provider].is_own_address(endpoint.base_url)):
        return endpoint
    host = parts.netloc
    if re.match(_INFERENCE_PROFILE, endpoint.model):  # Only the older of Bedrock's two hosts knows these.
        host = re.sub(r"^bedrock-mantle\.(.+)\.api\.aws$", r"bedrock-runtime.\1.amazonaws.com", host)
    path = _PATHS["responses" if name == "chat" and host.startswith("bedrock-runtime.") else name]
    return replace(endpoint, base_url=parts._replace(netloc=host, path=root + path).geturl())
