"""The command that prints an API key: run for the first request, and again when a server refuses its key."""

import tempfile
from collections.abc import Callable, Mapping

import trio

from ...protocol.text import printable
from ..processes.table import ProcessTable
from .errors import ModelError

_TIMEOUT_S = 120  # It may be waiting for a sign-in in the browser.
_MAX_KEY_BYTES = 16 * 2**10
_MAX_SHOWN_BYTES = 600


class KeyCommand:
    """Shared by all agents, so that many refusals at once run it once."""

    def __init__(
        self,
        name: str,
        command: str,
        env: Mapping[str, str],
        processes: ProcessTable,
        hide: Callable[[str], None],
    ) -> None:
        self.name = name  # As users are told of it. The command itself may hold a secret.
        self._command, self._env, self._processes, self._hide = command, env, processes, hide
        self._key: str | None = None
        self._running = trio.Lock()

    async def key(self) -> str:
        """Raises `ModelError`."""
        async with self._running:
            self._key = self._key or await self._run()
            return self._key

    def expire(self, key: str | None) -> None:
        if key == self._key:
            self._key = None

    async def _run(self) -> str:
        output = None
        with tempfile.TemporaryFile() as complaints:
            with trio.move_on_after(_TIMEOUT_S) as limit:
                # Not in the workspace, where the model could plant a module or a configuration for it.
                output = await self._processes.read_output(
                    ["/bin/sh", "-c", self._command],
                    _MAX_KEY_BYTES,
                    env=self._env,
                    cwd="/",
                    stderr=complaints,
                )
            complaints.seek(0)
            words = " ".join(complaints.read(_MAX_SHOWN_BYTES).decode(errors="replace").split())
        key = (output or b"").decode(errors="replace").strip()
        for line in key.splitlines():
            self._hide(line.strip())
        faults = {
            f"did not end within {_TIMEOUT_S} s": limit.cancelled_caught,
            "failed": output is None,
            "printed nothing": not key,
            "printed more than a key": not (key.isascii() and key.isprintable())
            or " " in key
            or len(output or b"") >= _MAX_KEY_BYTES,
        }
        if fault := next((fault for fault, holds in faults.items() if holds), None):
            advice = (
                f"{self.name} {fault}. Run it in a terminal: it must print the key alone, and exit with 0."
            )
            raise ModelError("key_command", f"{advice}\n  {printable(words)}".rstrip())
        return key
