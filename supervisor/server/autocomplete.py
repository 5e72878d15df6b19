"""Autocomplete and previews for `@` mentions. Only the latest query counts, so the others are skipped."""

import contextlib
import os

import msgspec
import trio

from ...protocol.interaction import Completions, Previewed
from ...protocol.jobs import Suggest, Suggestions
from ..agent.state import Agent
from ..errors import ToolError
from ..processes.profile import Access
from ..tools.mentions import SYMBOL_PREFIX, previews

_MAX_QUERY_CHARS = 200


class Completer:
    def __init__(self) -> None:
        self._query: str | None = None
        self._arrival = trio.lowlevel.ParkingLot()

    def ask(self, query: str) -> None:
        self._query = query
        self._arrival.unpark_all()

    async def run(self, agent: Agent) -> None:
        while True:
            if self._query is None:
                await self._arrival.park()
            query, self._query = self._query or "", None
            with contextlib.suppress(ToolError, OSError):  # Without suggestions, the name can still be typed.
                await self._answer(agent, query)

    async def _answer(self, agent: Agent, query: str) -> None:
        folders, of_symbols = agent.workspace.folders, query.startswith(SYMBOL_PREFIX)
        profile = await agent.executor.profile(Access())
        job = Suggest(
            tuple(map(os.fsencode, folders)),
            query.removeprefix(SYMBOL_PREFIX)[:_MAX_QUERY_CHARS],
            of_symbols,
            agent.permissions.gate.withheld_from("read_file", folders),
            workspace=os.fsencode(agent.workspace.root),
        )
        shown = None
        while self._query is None:
            found = await agent.executor.ask_file_worker(job, Suggestions, profile)
            if found.items != shown:
                shown = found.items
                items = (msgspec.structs.replace(i, text=SYMBOL_PREFIX * of_symbols + i.text) for i in shown)
                await agent.frontend.emit(Completions(query, tuple(items)))
            if found.is_final:
                return


class Previewer:
    """Shows the images that a draft would attach."""

    def __init__(self) -> None:
        self._wanted: str | None = None
        self._arrival = trio.lowlevel.ParkingLot()

    def ask(self, mentions: str) -> None:
        self._wanted = mentions
        self._arrival.unpark_all()

    async def run(self, agent: Agent) -> None:
        while True:
            while self._wanted is None:
                await self._arrival.park()
            mentions, self._wanted = self._wanted, None
            await agent.frontend.emit(Previewed(mentions, await previews(agent.tool_context(), mentions)))
