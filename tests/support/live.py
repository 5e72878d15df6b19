"""Detached sessions, and scripted front ends that attach to them."""

import contextlib

import psutil

from bosun.protocol import wire
from bosun.protocol.events import Event, Past
from bosun.supervisor.admin.live import LiveSessions
from bosun.ui.transport.attachment import Attachment

from .front_end import FrontEnd
from .waiting import until


class Live:
    """A project's live sessions. A detached one is no child of the test, so it is found by its entry."""

    def __init__(self, project):
        self._project, self._seen = project, {}

    @property
    def addresses(self):
        home = self._project.env.get("BOSUN_HOME", str(self._project.state))
        found = {one.session_id: one for one in LiveSessions({"BOSUN_HOME": home}).addresses()}
        for address in found.values():
            with contextlib.suppress(psutil.Error):
                self._seen.setdefault(address.pid, psutil.Process(address.pid))
        return found

    def start(self, task="do the task", *flags, mode="auto"):
        run = self._project.bosun("run", "--background", "--permission-mode", mode, *flags, task)
        assert run.code == 0 and run.out.strip() in self.addresses, run
        return run.out.strip()

    def process(self, session):
        return self._seen[self.addresses[session].pid]

    def status(self, session):
        with contextlib.closing(Attachment(self.addresses[session], "status")) as attachment:
            return attachment.greeting()

    def until(self, session, state):
        return until(lambda: (now := self.status(session)).state == state and now, state, every=0.05)

    def close(self):
        for address in self.addresses.values():
            with contextlib.suppress(psutil.Error, KeyError):
                self._seen[address.pid].kill()


class Guest(FrontEnd):
    def __init__(self, address):
        attachment = Attachment(address, "events")
        self.status, self._socket = attachment.greeting(), attachment.socket
        self.socket = self._socket
        self._socket.settimeout(30)
        self._decoder, self.events = wire.Decoder(Event), []

    def happened(self, kind):
        """In the replay, or since."""
        flat = (
            one for event in self.events for one in (event.events if isinstance(event, Past) else [event])
        )
        return [event for event in flat if isinstance(event, kind)]
