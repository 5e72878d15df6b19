"""One session, one fault, and the checks."""

import contextlib
import os
import random
import shutil
import time

import psutil

from bosun.protocol.events import CallStarted, Error, Question, Relayed, StartFailed, TurnEnded
from bosun.protocol.requests import Prompt
from support import hooks, mcp_server
from support.front_end import FrontEnd, SupervisorLeftError
from support.model import Model, calls, delegates, runs, says, writes
from support.processes import is_running
from support.project import KEY, Project
from support.trees import tree
from support.waiting import until

from .faults import FAULTS

VERSIONS = [f"{letter * 99}\n" * 2000 for letter in "ab"]
ESCAPING = "setsid sleep 900 & (trap '' TERM HUP; exec sleep 900) &"
STEPS = [
    runs("env; echo one >> log; sed -i s/Hello/Bye/ README.md"),
    runs("rm -r src; mkdir -p new/deep; ln -s ../README.md new/link; chmod +x README.md"),
    runs(f"{ESCAPING} sleep 0.1; kill -9 $(jobs -p)"),
    runs(f"{ESCAPING} echo left"),
    calls("edit_file", path="big", old_string="a" * 99, new_string="b" * 99, replace_all=True),
    calls("edit_file", path="notes", old_string="one", new_string="two") + calls("grep_files", pattern="two"),
    calls("start_server", name="server", command="echo up; sleep 900"),
    delegates("errand in the folder"),
    delegates("errand a", "errand b", isolate=True),
    says(f"The key is {KEY}.") + calls("read_file", path="notes"),
]
ERRAND = [writes("by-a-helper", "x"), runs("echo more >> by-a-helper")]
LAST = "wrap up"
SPARE_DESCRIPTORS = 24  # Beyond a pipe and a pidfd for each child.


class Round(contextlib.ExitStack):
    def __init__(self, seed, disk):
        super().__init__()
        self.seed, self.disk, self.chance = seed, disk, random.Random(seed)
        self.fault, self.detail, self.has_struck, self.is_stuck = FAULTS[seed % len(FAULTS)], "", False, False
        self.sandbox = self.chance.choice(["bubblewrap", "bubblewrap", "landlock", "off"])
        self.steps, self.mishaps = self.chance.sample(STEPS, 5), []
        self.callback(shutil.rmtree, disk / "round")
        self.callback(_end_survivors)
        self.model = self.enter_context(Model())
        self.model.otherwise = self._answer
        self.project = self.enter_context(contextlib.closing(Project(disk / "round", self.model)))
        self.repairs = self.enter_context(contextlib.ExitStack())
        self._furnish()

    def __str__(self):
        last = "".join(f"\n  {str(event)[:260]}" for event in self.ui.events[-12:])
        return f"\n=== seed {self.seed}: {self.fault.__name__} {self.detail}, sandbox {self.sandbox}{last}"

    def _furnish(self):
        project = self.project
        for name, content in {
            "big": VERSIONS[0],
            "notes": "one\r\n",
            "src/a.py": "",
            "src/b/c.py": "1",
        }.items():
            project.write(name, content)
        project.commit()
        (temporary := project.base / "tmp").mkdir()
        project.env["TMPDIR"] = str(temporary)
        project.configure(
            permission="auto",
            permissions={"allow": ["run_command"]},
            sandbox="off" if self.sandbox == "off" else "require",
            idle_timeout_secs=1,
            max_parallel_helpers=2,
            hooks={"PostToolUse": hooks.hook("cat >/dev/null"), "Stop": hooks.hook("true")},
        )
        if self.sandbox == "landlock":
            project.install("bwrap", "exit 1")
        if self.chance.random() < 0.2:  # It takes longer to start than all the rest.
            project.configure(mcp_servers={"own": mcp_server.definition()})
            self.steps.insert(self.chance.randrange(5), calls("mcp__own__add", a=1, b=2))

    def _answer(self, seen):
        if LAST in seen.text:
            return says("Done.")
        if self.mishaps:
            return self.mishaps.pop()
        steps = ERRAND if "errand" in seen.task else self.steps
        return [*steps[sum(one["role"] == "assistant" for one in seen.messages) :], says("Done.")][0]

    def play(self):
        before = tree(self.project.root)
        self.ui = self.enter_context(contextlib.closing(FrontEnd(self.project, attendance="present")))
        with contextlib.suppress(SupervisorLeftError, ConnectionError):
            self._work_until_struck()
            self.repairs.close()
            self._the_session_goes_on()
        self.repairs.close()
        self.ui.close()
        left = self.project.wait(self.ui.process)
        until(lambda: not _survivors(), lambda: f"an end of {[one.cmdline() for one in _survivors()]}", 5)
        assert not left.err and "Internal error" not in str(self.ui.events), left.err
        assert (self.project / "big").read_text() in VERSIONS, "a file is half written"
        self._it_resumes()
        undone = self.project.bosun("undo", "all")
        after = tree(self.project.root)
        assert after == before, (
            undone,
            [name for name in {*before, *after} if before.get(name) != after.get(name)],
        )
        self._nothing_has_leaked()

    def _work_until_struck(self):
        """The moment is a little after the start of some call, before the last reply."""
        ui, calls_left = self.ui, self.chance.randint(1, len(self.steps))
        ui.send(Prompt("do the task"))
        while not isinstance(event := ui.next(object), TurnEnded):
            assert not isinstance(event, StartFailed | Error) or self.has_struck, event
            if isinstance(event, Question):  # With the workspace gone, its paths lead outside it.
                assert self.has_struck, event
                ui.answer(event, "d")
            calls_left -= isinstance(event.event if isinstance(event, Relayed) else event, CallStarted)
            if not calls_left and not self.has_struck:
                time.sleep(self.chance.expovariate(30))
                with contextlib.suppress(psutil.NoSuchProcess):
                    self.has_struck = self.fault(self)

    def _the_session_goes_on(self):
        if self.is_stuck:  # The next turn could need that process, and would wait out its deadline.
            return
        end = self.ui.ask(LAST)
        end = self.ui.ask(LAST) if end.outcome == "interrupted" else end  # By an Esc that came late.
        assert end.outcome == "success", end
        with contextlib.suppress(psutil.Error):
            supervisor = psutil.Process(self.ui.process.pid)
            assert supervisor.num_fds() <= SPARE_DESCRIPTORS + 2 * len(supervisor.children()), (
                "descriptors leak"
            )

    def _it_resumes(self):
        earlier = self.model.asked("do the task")[-1].messages
        self.project.configure(mcp_servers=None)
        resumed = self.project.bosun("continue", "--json", LAST)
        assert resumed.code == 0 and not self.model.faults and KEY not in resumed.out, (
            resumed,
            self.model.faults,
        )
        assert self.model.requests[-1].messages[1 : len(earlier)] == earlier[1:], "the history has changed"

    def _nothing_has_leaked(self):
        project = self.project
        stored = [path for path in project.state.rglob("*") if path.is_file()]
        assert KEY not in str(self.ui.events) and not any(KEY in seen.text for seen in self.model.requests)
        assert not [path for path in stored if KEY.encode() in path.read_bytes()]
        assert len(project.git("worktree", "list").splitlines()) == 1, project.git("worktree", "list")
        litter = [
            *project.state.glob("worktrees/*/*"),
            *project.base.glob("tmp/*"),
            *project.root.glob(".git/**/*.lock"),
            *(path for path in stored if path.suffix == ".tmp"),
        ]
        assert not litter, litter


def _survivors():
    return [one for one in psutil.Process().children(recursive=True) if is_running(one)]


def _end_survivors():
    for one in _survivors():
        with contextlib.suppress(psutil.Error):
            one.kill()
    with contextlib.suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
