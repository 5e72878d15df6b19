"""A user with a home and a project, who runs the installed command."""

import contextlib
import fcntl
import json
import os
import subprocess
import sys
import termios
from dataclasses import dataclass
from pathlib import Path

import psutil

KEY = "sk-test-only-5f0c2e9a7b314d68"
BOSUN = str(Path(sys.executable).with_name("bosun"))
SUPERVISOR = [sys.executable, "-P", "-m", "bosun.supervisor"]
LANG = "C.UTF-8"


@dataclass
class Finished:
    code: int
    out: str
    err: str

    def events(self, *kinds):
        events = [json.loads(line) for line in self.out.splitlines()]
        return [event for event in events if not kinds or event["type"] in kinds]

    @property
    def result(self):
        last = self.events()[-1]
        assert last["type"] == "result", self
        return last


class Project:
    def __init__(self, base, model, agent=None):
        self.base, self.model, self._agent = base, model, agent
        self.root, self.home = base / "the project", base / "home"
        self.state = self.home / ".bosun"
        self.env = {
            "HOME": str(self.home),
            "PATH": os.environ["PATH"],
            "LANG": LANG,
            "CUSTOM_API_KEY": KEY,
        }
        self.program = [BOSUN]
        self._settings, self._started = {}, []
        self.write("README.md", "Hello.\n")
        self.write(self.home / ".gitconfig", "[user]\n\tname = Tester\n\temail = tester@example.invalid\n")
        self.configure(provider="custom", model="test-model", base_url=model.url, context_tokens=200_000)

    def __truediv__(self, name):
        return self.root / name

    def write(self, name, content=""):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def install(self, name, script):
        """A program ahead of all others on PATH."""
        path = self.write(self.base / "bin" / name, f"#!/bin/sh\n{script}\n")
        path.chmod(0o755)
        self.env["PATH"] = f"{path.parent}:{self.env['PATH']}"

    def configure(self, **settings):
        self._settings = {
            key: value for key, value in (self._settings | settings).items() if value is not None
        }
        self.write(self.state / "settings.json", json.dumps(self._settings))

    @property
    def saved(self):
        return json.loads((self.state / "settings.json").read_text())

    def git(self, *arguments):
        done = subprocess.run(
            ["git", *arguments], cwd=self.root, env=self.env, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    def commit(self):
        self.git("init", "-q", "-b", "main")
        self.git("add", "-A")
        self.git("commit", "-q", "-m", "Begin")

    @property
    def branches(self):
        return self.git("branch", "--list", "bosun/*", "--format=%(refname:short)").split()

    def spawn(self, argv, **options):
        defaults = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        options = {"cwd": self.root, "env": self.env, **defaults, **options}
        argv = [*map(os.fspath, argv)]
        if self._agent and self._agent.can_start(argv, options):
            self._started.append(self._agent.start(argv, **options))
        else:
            if terminal := options.pop("terminal", None):
                options["preexec_fn"] = lambda: fcntl.ioctl(os.open(terminal, os.O_RDWR), termios.TIOCSCTTY)
            self._started.append(subprocess.Popen(argv, **{"start_new_session": True, **options}))
        return self._started[-1]

    def start(self, *arguments, **options):
        return self.spawn([*self.program, *arguments], **options)

    def wait(self, process, piped=None):
        out, err = ((data or b"").decode() for data in process.communicate(piped, timeout=90))
        is_clean = "Traceback (most" not in err.replace("│ Traceback", "")  # That one is a command's output.
        assert is_clean and "Internal error" not in out + err, out + err
        return Finished(process.returncode, out, err)

    def bosun(self, *arguments, piped=None, **options):
        stdin = subprocess.DEVNULL if piped is None else subprocess.PIPE
        return self.wait(self.start(*arguments, stdin=stdin, **options), piped)

    def start_task(self, *turns, mode="auto", flags=(), command="run"):
        self.model.script(*turns)
        return self.start(command, "--json", "--permission-mode", mode, *flags, "do the task")

    def task(self, *turns, **options):
        """One headless turn, in which the model gives these answers."""
        return self.wait(self.start_task(*turns, **options))

    @property
    def journal(self):
        [path] = self.state.glob("sessions/*/journal.jsonl")
        return path

    def close(self):
        for process in self._started:
            with process, contextlib.suppress(psutil.NoSuchProcess):
                if process.poll() is None:
                    top = psutil.Process(process.pid)
                    for one in [top, *top.children(recursive=True)]:
                        with contextlib.suppress(psutil.Error):
                            one.kill()
