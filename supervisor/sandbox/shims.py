"""The shims that stand in for git, git-lfs, gh and glab in the sandbox, and lead to the git broker."""

import contextlib
import os
import shutil
import sys
from collections.abc import Mapping
from pathlib import Path

import msgspec

from ...protocol import __file__ as protocol_file
from ...protocol.brokers import SHIMS
from ..processes.profile import Overlay, Profile
from ..processes.table import ProcessTable
from ..workspace.paths import Workspace

_NAMES = ("git", "git-lfs", "gh", "glab")
_SOURCES = Path(protocol_file).parents[1] / "workers" / "shell"
_BESIDE_BIN = ("etc", "lib", "lib64", "libexec", "share")  # A program may find these by its own path.
_GITS_OWN = ("git", "git-remote-http", "git-remote-https")


class Shims(msgspec.Struct, frozen=True):
    folder: str
    paths: dict[str, str]  # Of each program that has one, as it is on PATH.
    exec_path: str  # Where git keeps its own programs.
    shell: str  # The one that git starts.
    builtins: frozenset[str]  # The subcommands that no alias can replace.

    def for_commands(self, profile: Profile) -> list[Overlay]:
        """A shim covers the program itself, so it is met under any PATH."""
        real = {name: os.path.realpath(path) for name, path in self.paths.items()}
        real = {name: path for name, path in real.items() if profile.right_at(path) != "none"}
        covered = [*real.values(), *filter(os.path.isfile, [os.path.realpath(f"{self.exec_path}/git")])]
        return [
            Overlay(self.folder, SHIMS),
            *(Overlay(path, f"{SHIMS}/real/bin/{name}") for name, path in real.items()),
            *(Overlay(f"{self.folder}/shim.sh", path) for path in dict.fromkeys(covered)),
        ]

    def for_git(self, profile: Profile) -> tuple[Overlay, ...]:
        """In place of those for commands."""
        kept = (one for one in profile.overlays if not one.source.startswith(f"{self.folder}/"))
        return (*kept, Overlay(f"{self.folder}/shim.py", os.path.realpath(self.shell)))

    @property
    def trusted(self) -> list[str]:
        """What may run with `.git` writable, under each name by which git may start it."""
        programs = [path for name, path in self.paths.items() if name.startswith("git")]
        shells = [path for path in ("/bin/sh", "/usr/bin/sh") if _is_same(path, self.shell)]
        return [*programs, *(f"{self.exec_path}/{name}" for name in _GITS_OWN), self.shell, *shells]


async def install_shims(
    folder: str, env: Mapping[str, str], workspace: Workspace, processes: ProcessTable
) -> Shims | None:
    """None without git."""

    async def ask_git(*arguments: str) -> str:
        output = await processes.read_output([paths["git"], *arguments], 2**16, env={}, cwd="/")
        return os.fsdecode(output or b"").strip()

    paths = {name: path for name in _NAMES if (path := _find(name, env, workspace))}
    if "git" not in paths or not (exec_path := await ask_git("--exec-path")):
        return None
    shutil.rmtree(folder, ignore_errors=True)
    os.makedirs(f"{folder}/real/bin", mode=0o700)
    for name in ("shim.sh", "shim.py"):
        os.chmod(shutil.copyfile(_SOURCES / name, f"{folder}/{name}"), 0o700)
    os.symlink(os.path.realpath(sys.executable), f"{folder}/python")
    for name in paths:
        Path(folder, "real", "bin", name).touch()
    for name in _BESIDE_BIN:
        os.symlink(Path(paths["git"]).resolve().parent.parent / name, f"{folder}/real/{name}")
    shell, builtins = await ask_git("var", "GIT_SHELL_PATH"), await ask_git("--list-cmds=builtins")
    return Shims(folder, paths, exec_path, shell or "/bin/sh", frozenset(builtins.split()))


def _find(name: str, env: Mapping[str, str], workspace: Workspace) -> str | None:
    """The program itself: not a wrapper in front of it, nor one that a command can change."""
    for folder in filter(os.path.isabs, env.get("PATH", os.defpath).split(os.pathsep)):
        path = os.path.join(folder, name)
        with contextlib.suppress(OSError), open(path, "rb") as file:
            real = Path(path).resolve()
            if file.read(4) == b"\x7fELF" and real.name == name and not workspace.holds(real):
                return path
    return None


def _is_same(path: str, other: str) -> bool:
    return os.path.realpath(path) == os.path.realpath(other)
