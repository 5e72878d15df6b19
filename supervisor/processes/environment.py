"""Environment variables for commands: the user's own, without API keys, pagers or editors."""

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
# Git sets these for its hooks. They tie every git command to one checkout, whatever folder it runs in.
_GIT_LOCATION = frozenset({
    "GIT_DIR", "GIT_WORK_TREE", "GIT_IMPLICIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX",
    "GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_QUARANTINE_PATH", "GIT_GRAFT_FILE",
    "GIT_SHALLOW_FILE",
})  # fmt: skip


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


def without_git_location(env: Mapping[str, str]) -> dict[str, str]:
    """For work in any checkout but the one that bosun was started in."""
    return {name: value for name, value in env.items() if name not in _GIT_LOCATION}


def find_program(name: str, env: Mapping[str, str]) -> str | None:
    """Relative entries of PATH are skipped: they would find a program that the workspace supplies."""
    folders = filter(os.path.isabs, env.get("PATH", os.defpath).split(os.pathsep))
    return shutil.which(name, path=os.pathsep.join(folders))
