"""Command families: what "always allow" may remember of a command. This must not import the parser."""

from collections.abc import Sequence

from .interpreters import AWKS, BASH_LIKE, INTERPRETERS, OTHER_SHELLS, SOURCING, WINDOWS_SHELLS, unversioned
from .options import Forms, is_option, word_set
from .wrappers import WRAPPERS
from .writers import DESTROYERS

HAS_SUBCOMMANDS = word_set(
    "apt apt-get aws az brew bundle conda direnv dnf docker docker-compose dotnet gcloud gem gh git glab go "
    "hatch helm kubectl mamba micromamba mise npm pdm pip pipenv pipx pixi pnpm podman poetry rbenv rustup "
    "systemctl terraform tofu uv yarn"
)
_NOUN_THEN_VERB = word_set("aws gh glab")  # `gh pr view` must not approve `gh pr merge`.
_EXACT = frozenset(
    {
        *AWKS,
        *BASH_LIKE,
        *INTERPRETERS,
        *OTHER_SHELLS,
        *SOURCING,
        *WINDOWS_SHELLS,
        *(name for name, wrapper in WRAPPERS.items() if not wrapper.subcommands),
        *(name for name in DESTROYERS if name not in ("curl", "wget")),
        *word_set(
            "alias declare enable export hash let local mapfile readarray readonly shopt typeset unset"
        ),
        *word_set("at ed emacs ex fd find gdb nvim screen sed sqlite3 ssh tmux vi vim"),
        *word_set("del erase kill killall pkill rd robocopy taskkill xcopy"),
    }
)
_RUNS_WHAT_IT_IS_GIVEN = Forms(
    {
        True: [
            "docker|podman|docker-compose|kubectl run|exec",
            "docker|podman compose|container run|exec",
            "uv tool run",
            "go run",
            "yarn node",
        ]
    }
)


def program_name(path: str) -> str:
    """The name that the tables know. Some file systems ignore case."""
    return path.rpartition("/")[2].lower().removesuffix(".exe")


def is_remembered_exactly(program: str) -> bool:
    """Whether the arguments decide what the program runs or destroys, so that its name approves nothing."""
    name = program_name(program)
    return name in _EXACT or unversioned(name) in _EXACT


def family_of(program: str, args: Sequence[str]) -> str | None:
    name = program_name(program)
    if is_remembered_exactly(name) or _RUNS_WHAT_IT_IS_GIVEN.lookup(name, args):
        return None
    if unversioned(name) not in HAS_SUBCOMMANDS:
        return program
    words = args[: 2 if name in _NOUN_THEN_VERB else 1]
    return (
        " ".join([program, *words]) if words and all(word and not is_option(word) for word in words) else None
    )
