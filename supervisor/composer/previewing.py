"""Showing the pictures that a draft would attach. Only the latest request counts."""

import trio

from ...protocol.interaction import Previewed
from ..session import Session
from .mentions import previews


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
