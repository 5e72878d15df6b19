"""Probing for the best back end that works here, by starting a program in the session's real profile."""

import subprocess
import sys
from collections.abc import Callable, Mapping

import msgspec
import trio

from ...protocol.system.python import python_environment
from ...protocol.text import one_line
from ..processes.profile import Backend, Profile, UnavailableError
from ..processes.table import ProcessTable, wait_for_exit
from .bubblewrap import bubblewrap, install_hint
from .landlock import landlock
from .network import PrivateNetwork
from .seatbelt import seatbelt

_PROBE_S = 10


class BackendChoice(msgspec.Struct, frozen=True):
    backend: Backend | None
    shortfall: str = ""  # What the user must be told, if it is not bubblewrap.


async def choose_backend(
    profile: Profile,
    env: Mapping[str, str],
    processes: ProcessTable,
    empty_file: str,
    network: PrivateNetwork,
) -> BackendChoice:
    candidates: dict[str, Callable[[], Backend]] = {
        "bubblewrap": lambda: bubblewrap(env, empty_file),
        "Landlock": lambda: landlock(profile.has_network),
    }
    if sys.platform == "darwin":
        candidates = {"Seatbelt": seatbelt}
    failures: list[str] = []
    for name, make in candidates.items():
        try:
            with trio.fail_after(_PROBE_S):
                backend = make()
                if backend.has_mounts and not profile.has_network:
                    await network.open()
                    profile = msgspec.structs.replace(profile, entrance=network.entrance())
                await _probe(backend, profile, processes)
            return BackendChoice(backend, _shortfall(backend, failures, env))
        except (UnavailableError, OSError, trio.TooSlowError) as error:
            failures.append(f"{name} does not work here ({str(error) or 'it did not answer'}).")
    return BackendChoice(None, _shortfall(None, failures, env))


async def _probe(backend: Backend, profile: Profile, processes: ProcessTable) -> None:
    code, stderr = await _launch(backend, profile, processes)
    if code < 0 or code > 128:  # A signal says nothing of the sandbox, and the answer holds for the session.
        code, stderr = await _launch(backend, profile, processes)
    if code:
        raise UnavailableError(stderr or "bosun's Python cannot be run in it")


async def _launch(backend: Backend, profile: Profile, processes: ProcessTable) -> tuple[int, str]:
    launch = backend.launch(profile)
    argv = [*launch.argv, "/bin/sh", "-c", 'test -x "$0"', sys.executable]
    async with processes.open(
        argv,
        stderr=subprocess.PIPE,
        bufsize=0,
        pass_fds=launch.descriptors,
        env=python_environment(),
        cwd="/",
    ) as probe:
        assert probe.stderr
        with probe.stderr:
            code = await wait_for_exit(probe)
            return code, one_line(probe.stderr.read(300).decode(errors="replace")) if code else ""


def _shortfall(backend: Backend | None, failures: list[str], env: Mapping[str, str]) -> str:
    if backend and not backend.gaps:
        return ""
    gaps = (
        [f"The sandbox is {backend.name}, which enforces less: {'; '.join(backend.gaps)}."] if backend else []
    )
    return " ".join([*failures, *gaps, *([install_hint(env)] if sys.platform == "linux" else [])])
