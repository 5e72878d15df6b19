"""A scripted front end: it speaks the protocol to a supervisor process."""

import os
import socket

from bosun.protocol import wire
from bosun.protocol.answers import typed_answer
from bosun.protocol.events import Event, Question, SessionStarted, TurnEnded
from bosun.protocol.interaction import CommandEnded
from bosun.protocol.requests import Answer, Open, Prompt

from .project import SUPERVISOR


class SupervisorLeftError(AssertionError):
    pass


class FrontEnd:
    def __init__(self, project, **opening):
        self._socket, theirs = socket.socketpair()
        self._socket.settimeout(30)
        with theirs:
            self.process = project.spawn([*SUPERVISOR, str(theirs.fileno())], pass_fds=[theirs.fileno()])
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
                if not data:
                    raise SupervisorLeftError(f"before a {kind}; it had said {self.events[-5:]}")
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

    def ask_and_answer(self, *answers):
        """One turn, whose questions get these answers. Gives the questions."""
        self.send(Prompt("do the task"))
        questions = []
        while isinstance(event := self.next((Question, TurnEnded)), Question):
            assert len(questions) < len(answers), f"one question too many: {event}"
            key, _, text = answers[len(questions)].partition(" ")
            self.send(Answer(event.id, key, text))
            questions.append(event)
        assert len(questions) == len(answers), f"only these were asked: {questions}"
        return questions

    def type(self, *lines):
        """Each answers the next question, and None dismisses it. Gives the questions."""
        questions = []
        for line in lines:
            questions.append(question := self.next(Question))
            self.answer(question, line)
        return questions

    def answer(self, question, line):
        self.send(Answer(question.id) if line is None else typed_answer(question, line))

    def command(self, line, *answers):
        self.send(Prompt(line))
        self.type(*answers)
        event = self.next((CommandEnded, Question))
        assert isinstance(event, CommandEnded), f"one question too many: {event}"
        return event.outcome

    def seen(self, kind):
        return [event for event in self.events if isinstance(event, kind)]

    def close(self):
        self._socket.close()
