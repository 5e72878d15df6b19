"""Answering `@` completions. Only the latest query matters, so those that pile up are skipped."""

import contextlib
import os

import msgspec
import trio

from ...protocol.interaction import Completions, Previewed
from ...protocol.jobs import Suggest, Suggestions
from ..agent.mentions import SYMBOL_PREFIX, previews
from ..agent.state import Session
from ..errors import ToolError
from ..processes.profile import Access
from ..tools.base import ToolContext
from ..workspace.paths import Paths

_MAX_QUERY_CHARS = 200


class Completer:
    def __init__(self) -> None:
        self._query: str | None = None
        self._arrival = trio.lowlevel.ParkingLot()

    def ask(self, query: str) -> None:
        self._query = query
        self._arrival.unpark_all()

    async def run(self, session: Session) -> None:
        while True:
            if self._query is None:
                await self._arrival.park()
            query, self._query = self._query or "", None
            with contextlib.suppress(ToolError, OSError):  # Without suggestions, the name can still be typed.
                await self._answer(session, query)

    async def _answer(self, session: Session, query: str) -> None:
        folders, of_symbols = session.workspace.folders, query.startswith(SYMBOL_PREFIX)
        call = ToolContext("", session, Paths(session.workspace))
        call.profile = await session.sandbox.profile(Access(), session.settings, session.workspace)
        job = Suggest(
            tuple(map(os.fsencode, folders)),
            query.removeprefix(SYMBOL_PREFIX)[:_MAX_QUERY_CHARS],
            of_symbols,
            session.gate.withheld_from("read_file", folders),
            workspace=call.workspace_root,
        )
        shown = None
        while self._query is None:
            found = await call.ask_file_worker(job, Suggestions)
            if found.items != shown:
                shown = found.items
                items = (msgspec.structs.replace(i, text=SYMBOL_PREFIX * of_symbols + i.text) for i in shown)
                await session.emit(Completions(query, tuple(items)))
            if found.is_final:
                return


# MERGED Showing the pictures that a draft would attach. Only the latest request counts.


class Previewer:
    def __init__(self) -> None:
        self._wanted: str | None = None
        self._arrival = trio.lowlevel.ParkingLot()

    def ask(self, mentions: str) -> None:
        self._wanted = mentions
        self._arrival.unpark_all()

    async def run(self, session: Session) -> None:
        while True:
            while self._wanted is None:
                await self._arrival.park()
            mentions, self._wanted = self._wanted, None
            await session.emit(Previewed(mentions, await previews(session, mentions)))
