"""Following every live session. The kernel says when one comes or goes, and each sends its own changes."""

import asyncio
import contextlib
from collections.abc import Callable

from ...protocol import wire
from ...protocol.events import Event
from ...protocol.interaction import Disconnected
from ...protocol.live import Address, LiveStatus
from ...protocol.system.inotify import Inotify
from ...supervisor.admin.live import LiveSessions
from ..transport.attachment import AttachError, Attachment, SessionGoneError
from .listed import Listed
from .threads import in_thread

_PATIENCE_S = 3
_LOOK_AGAIN_S = 2  # Only where there is no inotify.
_SILENT = "It does not answer, and may be suspended."


class Roster:
    def __init__(
        self, sessions: LiveSessions, changed: Callable[[], None], lost: Callable[[Listed], None]
    ) -> None:
        """`lost` gets a session that has gone without a word, as when it is killed."""
        self._sessions, self._changed, self._lost = sessions, changed, lost
        self._live: dict[Address, Listed] = {}
        self._dormant: list[Listed] = []
        self._stirred = asyncio.Event()
        self.has_looked = False

    @property
    def listed(self) -> list[Listed]:
        return list({one.session_id: one for one in (*self._dormant, *self._live.values())}.values())

    def look_again(self) -> None:
        self._stirred.set()

    async def run(self) -> None:
        followed: set[Address] = set()
        with contextlib.closing(Inotify(reports_writes=False, follows_links=True)) as inotify:
            async with asyncio.TaskGroup() as followers:
                while True:
                    self._stirred.clear()
                    inotify.take_events()
                    is_watched = inotify.watch(self._sessions.make_folder()) is not None
                    addresses = set(self._sessions.addresses())
                    for address in addresses - followed:
                        followers.create_task(self._follow(address))
                    followed = addresses
                    self._live = {key: one for key, one in self._live.items() if key in addresses}
                    self._dormant = [Listed(one.session_id, one) for one in self._sessions.dormant_work()]
                    self.has_looked |= not addresses
                    self._changed()
                    await self._until_stirred(inotify.fileno() if is_watched else None)

    async def _until_stirred(self, descriptor: int | None) -> None:
        loop = asyncio.get_running_loop()
        with contextlib.ExitStack() as stack:
            if descriptor is None:
                stack.callback(loop.call_later(_LOOK_AGAIN_S, self.look_again).cancel)
            else:
                loop.add_reader(descriptor, self.look_again)
                stack.callback(loop.remove_reader, descriptor)
            await self._stirred.wait()

    async def _follow(self, address: Address) -> None:
        try:
            with contextlib.closing(await in_thread(Attachment, address, "overview")) as attachment:
                last_words = await self._read(attachment)
        except SessionGoneError:
            last_words = Disconnected("ended", "")
        except (AttachError, wire.FrameError) as error:
            last_words = Disconnected("refused", str(error))
        if last_words and last_words.reason == "refused":
            self._note(address, Listed(address.session_id, fault=last_words.message))
        elif (known := self._live.pop(address, None)) and not last_words:
            self._lost(known)
        self.look_again()

    async def _read(self, attachment: Attachment) -> Disconnected | None:
        address, loop = attachment.address, asyncio.get_running_loop()
        decoder = wire.Decoder[LiveStatus | Event](LiveStatus | Event)
        silence = loop.call_later(_PATIENCE_S, self._note, address, Listed(address.session_id, fault=_SILENT))
        attachment.socket.setblocking(False)
        with contextlib.suppress(OSError), contextlib.ExitStack() as stack:
            stack.callback(silence.cancel)
            while data := await loop.sock_recv(attachment.socket, 2**16):
                silence.cancel()
                decoder.feed(data)
                while (message := decoder.take()) is not None:
                    if isinstance(message, Disconnected):
                        return message
                    if isinstance(message, LiveStatus):
                        if message.session_id != address.session_id:  # After /new it has another address.
                            return Disconnected("ended", "")
                        self._note(address, Listed(address.session_id, message))
        return None

    def _note(self, address: Address, listed: Listed) -> None:
        self._live[address], self.has_looked = listed, True
        self._changed()
