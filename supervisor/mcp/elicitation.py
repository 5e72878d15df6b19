"""Elicitation: an MCP server's form, put to the user one field at a time, or an address for them to visit."""

import json
from typing import Any

from ...protocol.events import Option, Question
from ...protocol.mcp import Elicit, Elicited
from ...protocol.text import headline
from ..frontend import Frontend
from ..settings.hosts import host_of, plain_url
from .forms import Field, fields_of

_SKIP = "-"  # An editor cannot send an empty line.
_DECLINE = Option("n", "decline")


class UnanswerableError(Exception):
    """Its message is the reason."""


class _DismissedError(Exception):
    pass


async def elicit(server: str, question: Elicit, frontend: Frontend) -> Elicited:
    """Only the user accepts or declines. Whatever else ends a question cancels it."""
    if not frontend.has_live_user or frontend.attendance == "nobody":
        raise UnanswerableError("nobody can answer in this run")
    if question.url and not ("://" in question.url and plain_url(question.url)):
        raise UnanswerableError("its address is no web address")
    try:
        fields = fields_of(question.schema)
    except (ValueError, RecursionError) as error:
        raise UnanswerableError(f"its form cannot be shown ({error})") from None
    dialog = _Dialog(server, frontend)
    try:
        content = await (dialog.visit(question) if question.url else dialog.fill_in(question, fields))
    except _DismissedError:
        return Elicited(question.id, "cancel")
    if content is None:
        return Elicited(question.id, "decline")
    return Elicited(question.id, "accept", "null" if question.url else json.dumps(content))


class _Dialog:
    """Every title names the server, so that its words cannot pass for bosun's."""

    def __init__(self, server: str, frontend: Frontend) -> None:
        self._frontend = frontend
        self._who = f"[{frontend.agent_name}] " * bool(frontend.agent_name) + f"The MCP server {server}"

    async def visit(self, question: Elicit) -> dict[str, Any] | None:
        title = f"{self._who} asks you to open a page at {host_of(plain_url(question.url) or '')}"
        body = f"{question.message}\n{question.url}"
        return {} if await self._choose(title, body, Option("y", "I have opened it")) == "y" else None

    async def fill_in(self, question: Elicit, fields: list[Field]) -> dict[str, Any] | None:
        """None if the user declines."""
        go_on = Option("y", "answer" if fields else "accept")
        if await self._choose(f"{self._who} asks", question.message, go_on) == "n":
            return None
        while True:
            given = {one.name: value for one in fields if (value := await self._value_of(one)) is not None}
            if len(fields) < 2:
                return given
            review = "\n".join(f"{k}: {json.dumps(one, ensure_ascii=False)}" for k, one in given.items())
            options = Option("y", "send"), Option("e", "start again")
            if (key := await self._choose(f"{self._who} will get this", review, *options)) != "e":
                return given if key == "y" else None

    async def _choose(self, title: str, body: str, *options: Option) -> str:
        key = await self._frontend.choose(title, *options, _DECLINE, body=body)
        if not key or all(one.key != key for one in (*options, _DECLINE)):
            raise _DismissedError
        return key

    async def _value_of(self, field: Field) -> Any:
        title, fault = f"{self._who} asks for: {headline(field.title or field.name, 100)}", ""
        if field.choices and field.type != "array":
            return await self._pick(title, field)
        optional = "" if field.is_required else f"{_SKIP} leaves it out."
        while True:
            body = "\n".join(filter(None, [field.description, field.hint, optional, fault]))
            answer = await self._frontend.ask(Question("line", title, (), body, field.default_text or None))
            if not (answer.key or answer.text):
                raise _DismissedError
            if not field.is_required and answer.text.strip() in ("", _SKIP):
                return None
            try:
                return field.parse(answer.text.strip())
            except ValueError as error:
                fault = f"That does not fit: {error}."

    async def _pick(self, title: str, field: Field) -> Any:
        values = {str(number): one for number, one in enumerate(field.choices, 1)}
        options = [Option(key, one.title or str(one.const)) for key, one in values.items()]
        options += [] if field.is_required else [Option(_SKIP, "leave it out")]
        default = next((key for key, one in values.items() if one.const == field.default), None)
        answer = await self._frontend.ask(Question("pick", title, tuple(options), field.description, default))
        if all(one.key != answer.key for one in options):
            raise _DismissedError
        return values[answer.key].const if answer.key in values else None
