"""Install an update, with the installer that put bosun here."""

import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import psutil

from ...protocol.text import listed
from ...supervisor.errors import UserError
from .origin import InstallSource


def install(origin: InstallSource) -> str:
    """Gives what the user should know."""
    if others := _other_processes():
        raise UserError(
            f"bosun is running elsewhere (pid {listed(others, 5)}), and would load half of the new version. "
            "Close it there, and run `bosun update` again."
        )
    prefix, env = Path(sys.prefix), dict(os.environ)
    if (receipt := prefix / "uv-receipt.toml").exists():  # It holds the source, the extras and the index.
        program = tomllib.loads(receipt.read_text("utf-8"))["tool"]["entrypoints"][0]["install-path"]
        env |= {"UV_TOOL_DIR": str(prefix.parent), "UV_TOOL_BIN_DIR": os.path.dirname(program)}
        steps = [[_uv(), "tool", "upgrade", "--reinstall-package", "bosun", prefix.name]]
    elif origin.installer == "uv":
        again = ["--reinstall-package", "bosun", origin.requirement]
        steps = [[_uv(), "pip", "install", "--python", sys.executable, *again]]
    else:  # pipx's too. pip skips a version that it has, and forcing that would redo all dependencies.
        pip = [sys.executable, "-P", "-m", "pip", "install", "--quiet", origin.requirement]
        steps = [pip, [*pip, "--force-reinstall", "--no-deps"]]
    if not origin.commit:  # setuptools would install the deleted modules that its last build has left there.
        shutil.rmtree(origin.folder / "build/lib/bosun", ignore_errors=True)
    for argv in steps:
        # Not in the project, whose uv.toml could name another index.
        if code := subprocess.run(argv, cwd=prefix, env=env, stdin=subprocess.DEVNULL, stdout=2).returncode:
            raise UserError(f"The installer failed with exit code {code}; its output is above.")
    return "Updated."


def _uv() -> str:
    if not (path := shutil.which("uv")):
        raise UserError("uv installed this bosun, and is not on PATH. Put it there, and try again.")
    return path


def _other_processes() -> list[str]:
    programs, ours = os.path.dirname(sys.executable), os.getpid()
    return [
        str(one.pid)
        for one in psutil.process_iter(["cmdline"])
        if one.pid != ours
        and (argv := one.info["cmdline"])
        and os.path.dirname(argv[0]) == programs
        and any(word == "bosun.supervisor" or os.path.basename(word) == "bosun" for word in argv[1:5])
    ]
