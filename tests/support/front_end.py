"""A scripted front end: it speaks the protocol to a real supervisor process."""

import os
import socket
import sys

from bosun.protocol import wire
from bosun.protocol.events import Event, SessionStarted, TurnEnded
from bosun.protocol.requests import Open, Prompt


class FrontEnd:
    def __init__(self, project, **opening):
        self._socket, theirs = socket.socketpair()
        self._socket.settimeout(30)
        with theirs:
            argv = [sys.executable, "-P", "-m", "bosun.supervisor", str(theirs.fileno())]
            self.process = project.spawn(argv, pass_fds=[theirs.fileno()])
        self._decoder = wire.Decoder(Event)
        self.events = []
        self.send(Open(os.fsencode(project.root), **opening))

    def send(self, request):
        self._socket.sendall(wire.encode(request))

    def next(self, kind):
        """Read on to the next event of this kind."""
        while True:
            while (event := self._decoder.take()) is None:
                data = self._socket.recv(wire.READ_BYTES)
                assert data, f"the supervisor left before a {kind}; it had said {self.events[-5:]}"
                self._decoder.feed(data)
            self.events.append(event)
            if isinstance(event, kind):
                return event

    def started(self):
        self.next(SessionStarted)
        return self

    def ask(self, text="do the task"):
        self.send(Prompt(text))
        return self.next(TurnEnded)

    def seen(self, kind):
        return [event for event in self.events if isinstance(event, kind)]

    def close(self):
        self._socket.close()
