"""The subcommands `acp`, `update`, `completion` and `schema`."""

import os
import stat
from typing import Annotated, Literal

import typer

from .errors import CommandLineError
from .setup import init

UPDATE_AVAILABLE = 10
# Each gives the words so far, of which the last is unfinished, and falls back to file names.
_COMPLETION_SCRIPTS = {
    "bash": """_bosun() {
    mapfile -t COMPREPLY < <(_BOSUN_COMPLETE=1 "${1/#[~]/$HOME}" "${COMP_WORDS[@]:1:COMP_CWORD}")
}
complete -o default -F _bosun bosun""",
    "zsh": """_bosun() {
    compadd -- ${(f)"$(_BOSUN_COMPLETE=1 bosun "${(@)words[2,CURRENT-1]}" "$PREFIX")"} || _files
}
compdef _bosun bosun""",
    "fish": """function __bosun
    set -l last (commandline -ct)
    _BOSUN_COMPLETE=1 bosun (commandline -opc)[2..] "$last" | string match -r .+
    or __fish_complete_path "$last"
end
complete -c bosun -f -a '(__bosun)'""",
}


def acp(
    context: typer.Context,
    instead: Annotated[
        Literal["init"] | None, typer.Argument(help="Set up a model instead, as editors do to sign in.")
    ] = None,
) -> int:
    """Serve an editor over the Agent Client Protocol (ACP). The editor starts this."""
    if instead:
        return init(context)
    modes = [os.fstat(descriptor).st_mode for descriptor in (0, 1)]
    if not all(stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode) for mode in modes):
        raise CommandLineError(
            "acp is for an editor to start, with pipes for stdin and stdout. See docs/integrations.md."
        )
    from ...protocol.requests import Open
    from ...protocol.system.keys import take_environment

    env = take_environment()
    from ..acp.server import run_acp

    return run_acp(Open(**context.obj.open_fields()), env)


def update(
    check: Annotated[
        bool, typer.Option("--check", help="Only check. Exits with 10 if there is an update.")
    ] = False,
) -> int:
    """Update bosun from the git URL or folder that it was installed from."""
    from ..update.install import install
    from ..update.origin import find_source

    origin = find_source()
    release = origin.newer_version()
    print(origin.describe(release))
    if release and check:
        return UPDATE_AVAILABLE
    if release:
        print(install(origin))
    return 0


def completion(shell: Literal["bash", "zsh", "fish"]) -> None:
    """Print a shell's completion script, as in: eval "$(bosun completion bash)"."""
    print(_COMPLETION_SCRIPTS[shell])


def schema() -> None:
    """Print the JSON Schema of settings.json."""
    from ...supervisor.admin.json_schema import settings_schema

    print(settings_schema(), end="")
