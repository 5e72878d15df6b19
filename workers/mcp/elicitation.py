"""Passing an MCP server's questions on to the supervisor, which asks the user."""

import itertools
import json
from typing import Any

import trio
from mcp import types

from ...protocol.mcp import Elicit, Elicited, Withdrawn
from ...protocol.text import valid_text
from ..runtime import Pipe
from .transports import current_request

_MAX_OPEN, _MAX_MESSAGE_CHARS, _MAX_FORM_CHARS = 8, 4000, 100_000


class Elicitations:
    def __init__(self, pipe: Pipe) -> None:
        self._pipe, self._ids = pipe, itertools.count(1)
        self._open: dict[int, trio.MemorySendChannel[Elicited]] = {}

    async def ask(
        self, context: Any, params: types.ElicitRequestParams
    ) -> types.ElicitResult | types.ErrorData:
        is_visit = isinstance(params, types.ElicitRequestURLParams)
        url, schema = (params.url, "{}") if is_visit else ("", json.dumps(params.requested_schema))
        if len(self._open) == _MAX_OPEN or len(url + schema) > _MAX_FORM_CHARS:
            return types.ErrorData(code=types.INVALID_REQUEST, message="The question is too large.")
        number, message = next(self._ids), valid_text(params.message[:_MAX_MESSAGE_CHARS])
        self._open[number], answers = trio.open_memory_channel[Elicited](1)
        self._pipe.send(Elicit(number, current_request.get(), message, schema, valid_text(url)))
        try:
            answer = await answers.receive()
        finally:
            if self._open.pop(number, None):  # The server has stopped waiting.
                self._pipe.send(Withdrawn(number))
        return types.ElicitResult(action=answer.action, content=json.loads(answer.content))

    def deliver(self, answer: Elicited) -> None:
        if waiting := self._open.pop(answer.id, None):
            waiting.send_nowait(answer)
