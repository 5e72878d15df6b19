"""What commands find in their environment: the user's own, less keys and whatever waits for a person."""

import os
import shutil
import sys
from collections.abc import Collection, Mapping
from pathlib import Path

from ...protocol.system.keys import is_key_variable

_UNATTENDED = {
    **dict.fromkeys(("EDITOR", "VISUAL", "GIT_EDITOR", "GIT_SEQUENCE_EDITOR"), "true"),
    **dict.fromkeys(("PAGER", "GIT_PAGER"), "cat"),
    "GIT_TERMINAL_PROMPT": "0",
}


def command_environment(
    inherited: Mapping[str, str], workspace: Path, passthrough: Collection[str] = ()
) -> dict[str, str]:
    env = {
        name: value for name, value in inherited.items() if name in passthrough or not is_key_variable(name)
    }
    own_venv = Path(sys.prefix)
    # `uv run bosun` activates bosun's own virtual environment, where the project's packages are not.
    if "UV_RUN_RECURSION_DEPTH" in env and not own_venv.is_relative_to(workspace):
        folders = env.get("PATH", os.defpath).split(os.pathsep)
        env["PATH"] = os.pathsep.join(folder for folder in folders if Path(folder) != own_venv / "bin")
        if env.get("VIRTUAL_ENV") == sys.prefix:
            del env["VIRTUAL_ENV"]
    return env | _UNATTENDED | {"PWD": str(workspace)}


def find_program(name: str, env: Mapping[str, str]) -> str | None:
    """Relative entries of PATH are skipped: they would find a program that the workspace supplies."""
    folders = filter(os.path.isabs, env.get("PATH", os.defpath).split(os.pathsep))
    return shutil.which(name, path=os.pathsep.join(folders))
