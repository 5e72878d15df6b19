"""The command that prints an API key: run for the first request, and again when a server refuses its key.

It runs outside the sandbox and at a time that the model can foresee, so it must run nothing of the model's.
"""

import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

import msgspec
import trio

from ...protocol.events import Notice
from ...protocol.jobs import RunProgram
from ...protocol.text import listed, printable
from ..errors import ToolError
from ..frontend import Emit
from ..processes.environment import without_search_folders
from ..processes.pool import WorkerPool
from ..processes.profile import Launch
from ..processes.table import ProcessTable
from ..settings.hooks import project_variables
from ..settings.pins import FilesRunBy, pins_of
from .errors import ModelError

_TIMEOUT_S = 120  # It may be waiting for a sign-in in the browser.
_UNEXPLAINED_S = 3
_MAX_OUTPUT_BYTES = 16 * 2**10
_MAX_SHOWN_CHARS = 600
_NOT_FOUND = 127


class _Printed(msgspec.Struct):
    stdout: bytearray = msgspec.field(default_factory=bytearray)
    stderr: bytearray = msgspec.field(default_factory=bytearray)
    fault: str = ""


class KeyCommand:
    """Shared by all agents, so that many refusals at once run it once."""

    def __init__(
        self,
        name: str,
        command: str,
        *,
        project: Path | None,
        env: Mapping[str, str],
        processes: ProcessTable,
        files_run_by: FilesRunBy,
        hide: Callable[[str], None],
        emit: Emit,
    ) -> None:
        """`project` is the one whose settings gave it."""
        self.name = name  # As users are told of it. The command itself may hold a secret.
        self._command, self._env = command, {**env, **(project_variables(project) if project else {})}
        self._processes, self._files_run_by, self._hide, self._emit = processes, files_run_by, hide, emit
        # Unless it has a script there, not in the project: the model could plant a module for it to import.
        has_script = project and any(pins_of(command, project, project, files_run_by))
        self._cwd = project if project and has_script else Path("/")
        self._pins: dict[Path, dict[str, str]] = {}  # Its files, in each folder that the model can write to.
        self._key: str | None = None
        self._running = trio.Lock()

    def distrust(self, folders: Iterable[Path]) -> None:
        """From now on the model can write to these."""
        self._pins |= {folder: self._files_in(folder) for folder in folders if folder not in self._pins}

    async def key(self) -> str:
        async with self._running:
            if not self._key:
                self._require_unchanged()
                self._key = self._key_in(await self._run())
            return self._key

    def expire(self, key: str | None) -> None:
        if key == self._key:
            self._key = None

    def _files_in(self, folder: Path) -> dict[str, str]:
        def files(*_: object) -> Iterable[Path]:
            named = self._files_run_by(self._command, self._cwd, self._env)
            return [one for path in named for one in (path, Path(os.path.realpath(path)))]

        return dict(pins_of(self._command, folder, folder, files))

    def _require_unchanged(self) -> None:
        changes = (self._files_in(folder).items() - pins.items() for folder, pins in self._pins.items())
        if names := sorted({name for changed in changes for name, _ in changed}):
            raise ModelError(
                "key_command",
                f"{self.name} was not run, since {printable(listed(names, 5))} has changed and it runs "
                "outside the sandbox. Look at the change, then take it back or start bosun again.",
            )

    async def _run(self) -> _Printed:
        """In a worker, which ends the command's whole tree also when the supervisor is killed."""
        env = without_search_folders(self._env, self._pins.keys()) | {"PWD": str(self._cwd)}
        job = RunProgram(
            argv=(b"/bin/sh", b"-c", os.fsencode(self._command)),
            cwd=bytes(self._cwd),
            env={os.fsencode(name): os.fsencode(value) for name, value in env.items()},
            splits_output=True,
        )
        printed = _Printed(fault=f"did not end within {_TIMEOUT_S} s")
        async with trio.open_nursery() as nursery:
            nursery.cancel_scope.relative_deadline = _TIMEOUT_S
            nursery.start_soon(self._explain_the_wait)
            worker = WorkerPool(nursery, self._processes, env, lambda _: Launch()).start("shell", None)
            worker.label.purpose = self.name
            try:
                await worker.send(job)
                report = await worker.read_until_exit(printed.stdout, printed.stderr, _MAX_OUTPUT_BYTES)
                printed.fault = _fault_of(report.code, env.get("PATH") != self._env.get("PATH"))
            except ToolError:
                printed.fault = "could not be run"
            nursery.cancel_scope.cancel()
        return printed

    async def _explain_the_wait(self) -> None:
        """Without what it has printed, in which the key cannot be told yet."""
        await trio.sleep(_UNEXPLAINED_S)
        await self._emit(Notice(f"Waiting for {self.name}. It may need you to sign in."))

    def _key_in(self, printed: _Printed) -> str:
        key, words = (data.decode(errors="replace").strip() for data in (printed.stdout, printed.stderr))
        for line in filter(None, map(str.strip, key.splitlines())):
            self._hide(line)
            words = words.replace(line, "[key]")  # As `set -x` shows it. Cut short, it would be missed.
        is_one_key = key.isascii() and key.isprintable() and " " not in key
        if not (fault := printed.fault):
            if key and is_one_key and len(printed.stdout) < _MAX_OUTPUT_BYTES:
                return key
            fault = "printed more than a key" if key else "printed nothing"
        advice = f"{self.name} {fault}. Run it in a terminal: it must print the key alone, and exit with 0."
        shown = printable(" ".join(words.split())[:_MAX_SHOWN_CHARS])
        raise ModelError("key_command", f"{advice}\n  {shown}".rstrip())


def _fault_of(code: int, has_shorter_path: bool) -> str:
    if code == _NOT_FOUND and has_shorter_path:
        return "failed (folders of PATH in the workspace are skipped: give a program there by its path)"
    return "failed" if code else ""
