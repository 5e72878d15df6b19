"""The ways in which a user runs a task. `begin` returns once it is under way, and `finish` says whether
bosun showed it as a success."""

import contextlib
import signal

import psutil

from bosun.protocol.events import Question, Said, StartFailed, TurnEnded
from bosun.protocol.interaction import Disconnected
from bosun.protocol.requests import DETACH, Answer, Interrupt, Prompt
from bosun.ui.transport.attachment import AttachError
from support.front_end import FrontEnd, SupervisorLeftError
from support.live import Guest
from support.processes import is_running
from support.waiting import until

GONE = (SupervisorLeftError, ConnectionError, AttachError)


class Driver:
    def __init__(self, round_):
        self._round, self._project, self._worktree = round_, round_.project, round_.scenario.worktree
        self.supervisor, self._has_begun = None, False

    @property
    def is_live(self):
        return bool(self.supervisor) and is_running(self.supervisor)

    def close(self):
        pass

    def _arguments(self, *more):
        resumes, self._has_begun = self._has_begun, True
        return [*self._round.scenario.flags, "continue" if resumes else "run", *more]

    def _open(self, **opening):
        resumes, self._has_begun = self._has_begun, True
        ui = FrontEnd(
            self._project, attendance="present", resume_latest=resumes, worktree=self._worktree, **opening
        )
        ui.events, self.supervisor = self._round.shown, psutil.Process(ui.process.pid)
        return ui

    def _ended(self, process):
        ended = self._project.wait(process)
        self._round.shown += [*ended.out.splitlines(), *ended.err.splitlines(), f"exit code {ended.code}"]
        return ended


class Headless(Driver):
    def begin(self, prompt):
        self.start(*self._arguments("--json", prompt))

    def start(self, *arguments):
        self._process = self._project.start(*arguments)
        self.supervisor = psutil.Process(self._process.pid)

    def interrupt(self):
        self._process.send_signal(signal.SIGINT)

    def finish(self):
        return self._ended(self._process).code == 0


class Conversation(Driver):
    """The session stays open from one task to the next, unless a fault ends it."""

    _ui = None

    def begin(self, prompt):
        if not self.is_live:
            self.close()
            self._ui = self._open()
        self._ui.send(Prompt(prompt))

    def interrupt(self):
        self._ui.send(Interrupt())

    def finish(self):
        was_heard = False  # The end of a job can start a turn of its own before that.
        with contextlib.suppress(*GONE):
            while not isinstance(event := self._ui.next(object), StartFailed):
                was_heard |= isinstance(event, Said)
                if isinstance(event, Question):  # With the workspace gone, its paths lead outside it.
                    self._ui.send(Answer(event.id))
                elif isinstance(event, TurnEnded) and (was_heard or event.outcome != "success"):
                    return event.outcome == "success"
        self.close()
        return False

    def close(self):
        ui, self._ui = self._ui, None
        if ui:
            ui.close()
            assert not (err := self._ended(ui.process).err), err


class Detached(Driver):
    """Front ends come and go while it works, and `bosun wait` gives the verdict."""

    def begin(self, prompt):
        live = self._round.live
        if self.is_live:
            assert (sent := self._project.bosun("send", self._address.session_id, prompt)).code == 0, sent
            return
        if self._round.chance.random() < 0.3:
            assert (started := self._project.bosun(*self._arguments("--background", prompt))).code == 0, (
                started
            )
        else:
            with contextlib.closing(self._open(can_detach=True).started()) as ui:
                ui.send(Prompt(prompt))
                ui.send(Prompt(DETACH))
                ui.next(Disconnected)
        [self._address] = until(lambda: live.addresses, "its socket").values()
        self.supervisor = live.process(self._address.session_id)

    def interrupt(self):
        with contextlib.closing(Guest(self._address)) as guest:
            guest.send(Interrupt())

    def finish(self):
        # Not in the workspace, which may be gone.
        waiting = self._project.start("wait", self._address.session_id, cwd=self._project.base)
        until(lambda: self._look_in() or waiting.poll() is not None, "`bosun wait`", 90, every=0.25)
        return self._ended(waiting).code == 0

    def close(self):
        if self.is_live:
            assert (stopped := self._project.bosun("stop", self._address.session_id)).code == 0, stopped
            until(lambda: not self.is_live, "the supervisor's end")

    def _look_in(self):
        with contextlib.suppress(*GONE), contextlib.closing(Guest(self._address)) as guest:
            if question := guest.status.question:
                guest.send(Answer(question.id))
            guest.next(object)  # It leaves in the middle of the replay.
