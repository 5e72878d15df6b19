"""Environment variables for commands: the user's own, without secrets, pagers or editors."""

import os
import re
import shutil
import sys
from collections.abc import Collection, Mapping
from pathlib import Path

from ...protocol.system.keys import is_key_variable, is_secret_variable
from ...protocol.text import listed
from ..workspace.paths import Mirror

_UNATTENDED = {
    **dict.fromkeys(("EDITOR", "VISUAL", "GIT_EDITOR", "GIT_SEQUENCE_EDITOR"), "true"),
    **dict.fromkeys(("PAGER", "GIT_PAGER"), "cat"),
    "GIT_TERMINAL_PROMPT": "0",
}
_WITH_FOLDERS = ("PATH", "VIRTUAL_ENV", "PYTHONPATH", "NODE_PATH")
_PROJECTS_PROGRAMS = ("/.venv/bin", "/node_modules/.bin")  # Also above a member of a monorepo.
# Git sets these for its hooks. They tie every git command to one checkout, whatever folder it runs in.
_GIT_LOCATION = frozenset({
    "GIT_DIR", "GIT_WORK_TREE", "GIT_IMPLICIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX",
    "GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_QUARANTINE_PATH", "GIT_GRAFT_FILE",
    "GIT_SHALLOW_FILE",
})  # fmt: skip

_CODE_PLACES = (
    r"PATH|HOME|XDG_CONFIG_HOME|BASH_ENV|ZDOTDIR|LD_(PRELOAD|AUDIT|LIBRARY_PATH)|DYLD_\w+|NODE_PATH"
    r"|PYTHON(PATH|HOME|STARTUP|USERBASE|PYCACHEPREFIX)|PERL5?LIB|RUBYLIB|GEM_(PATH|HOME)|CLASSPATH"
    r"|GIT_(CONFIG_(GLOBAL|SYSTEM)|EXEC_PATH)"
)
_CODE_OPTIONS = {
    "NODE_OPTIONS": r"(^|\s)(-r|--(require|import|(experimental-)?loader))",
    "RUBYOPT": r"-[rI]",
    "PERL5OPT": r"-[mMI]",
    "JAVA_TOOL_OPTIONS": r"-(java)?agent",
    "ENV": "/",  # Far more often it names a stage, such as dev.
}


def loads_code_from(project: Path, name: str, value: str) -> bool:
    """Whether a program with this variable may run files that the model can edit, whatever it was asked."""
    if name in _CODE_OPTIONS:
        return bool(re.search(_CODE_OPTIONS[name], value))
    if not re.fullmatch(_CODE_PLACES, name):
        return name.startswith("BASH_FUNC_")
    return any(
        not os.path.isabs(place)
        or any(Path(form).is_relative_to(project) for form in (place, os.path.realpath(place)))
        for place in value.split(os.pathsep)
    )


def command_environment(
    inherited: Mapping[str, str], workspace: Path, passthrough: Collection[str] = ()
) -> dict[str, str]:
    env = {
        name: value
        for name, value in inherited.items()
        if name in passthrough or not is_secret_variable(name, value)
    }
    own_venv = Path(sys.prefix)
    # `uv run bosun` activates bosun's own virtual environment, where the project's packages are not.
    if "UV_RUN_RECURSION_DEPTH" in env and not own_venv.is_relative_to(workspace):
        folders = env.get("PATH", os.defpath).split(os.pathsep)
        env["PATH"] = os.pathsep.join(folder for folder in folders if Path(folder) != own_venv / "bin")
        if env.get("VIRTUAL_ENV") == sys.prefix:
            del env["VIRTUAL_ENV"]
    return env | _UNATTENDED | {"PWD": str(workspace)}


def withheld_variables(inherited: Mapping[str, str], env: Mapping[str, str]) -> list[str]:
    """The names of the secrets that commands, which have `env`, are not given."""
    return sorted(
        name
        for name, value in inherited.items()
        if name not in env and value and is_secret_variable(name, value)
    )


def users_secrets(inherited: Mapping[str, str]) -> dict[str, str]:
    """What a command that the user typed has besides: every secret but the API keys."""
    return {
        name: value
        for name, value in inherited.items()
        if is_secret_variable(name, value) and not is_key_variable(name)
    }


def withheld_hint(text: str, inherited: Mapping[str, str], given: Mapping[str, str]) -> list[str]:
    """The remark, if any, for a failure. `text` is the command and its output, and `given` its variables."""
    names = [
        name
        for name in withheld_variables(inherited, given)
        if name in text and re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text)
    ]
    if not names:
        return []
    return [
        f"Withheld from commands as secret: {listed(names, 5)}. To pass a variable, the user can list it "
        "in the setting shell_env_passthrough and start bosun again."
    ]


def without_git_location(env: Mapping[str, str]) -> dict[str, str]:
    """For work in any checkout but the one that bosun was started in."""
    return {name: value for name, value in env.items() if name not in _GIT_LOCATION}


def with_own_environment(env: Mapping[str, str], mirror: Mirror) -> Mapping[str, str]:
    """For a worktree: a virtual environment that is active in its parent would run the parent's code."""
    moved = {
        name: os.pathsep.join(
            str(mirror.forth(Path(one))) if one.startswith(str(mirror.original)) else one
            for one in env[name].split(os.pathsep)
        )
        for name in _WITH_FOLDERS
        if name in env
    }
    return {**env, **moved}


def without_search_folders(env: Mapping[str, str], folders: Collection[Path]) -> dict[str, str]:
    """So that no program or module is found in these folders, or in the working directory."""

    def is_outside(name: str, place: str) -> bool:
        return not any(loads_code_from(folder, name, place) for folder in folders)

    kept = {
        name: os.pathsep.join(place for place in value.split(os.pathsep) if is_outside(name, place))
        for name, value in env.items()
        if re.fullmatch(_CODE_PLACES, name) and name not in ("HOME", "XDG_CONFIG_HOME")  # A sign-in is there.
    }
    # An empty PATH would mean the working directory.
    return {name: value for name, value in {**env, **kept}.items() if value or name not in kept}


def find_program(name: str, env: Mapping[str, str]) -> str | None:
    """One for bosun to run, so never one that a command may have put into the project, which is `PWD`."""
    project = os.path.join(env.get("PWD") or "/", "")
    holds_home = os.path.join(env.get("HOME", ""), "").startswith(project) or project == "/"
    for folder in filter(os.path.isabs, env.get("PATH", os.defpath).split(os.pathsep)):
        if found := shutil.which(name, path=folder):
            forms = (found, os.path.realpath(found))
            is_projects = not holds_home and any(form.startswith(project) for form in forms)
            if "/" in name or not (is_projects or folder.rstrip("/").endswith(_PROJECTS_PROGRAMS)):
                return found
    return None


def find_command(name: str, env: Mapping[str, str]) -> str | None:
    """As a command in the sandbox finds it."""
    folders = filter(os.path.isabs, env.get("PATH", os.defpath).split(os.pathsep))
    return shutil.which(name, path=os.pathsep.join(folders))
