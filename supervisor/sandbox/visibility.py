"""What is visible of the home folder. The sandbox shows it, and the gate asks about the rest.

Whatever a command could have changed is read once, before the first tool call, and kept as it resolved then.
"""

import contextlib
import functools
import os
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path

import trio

from ...protocol import __file__ as protocol_file
from ...protocol.system.atomic import replace_file
from ..git.client import Repository, find_repository
from ..processes.environment import find_program
from ..processes.profile import Right, is_within
from ..settings.schema import Settings
from ..storage.folder_identity import project_name
from ..workspace.credentials import Credentials
from ..workspace.home import Home, entries_of, links_on_the_way
from ..workspace.paths import Mirror, Workspace
from .folders import SandboxDirs
from .git_config import paths_named_in
from .monorepo import monorepos_around
from .pnpm_store import PnpmStore
from .pointers import ENVIRONMENTS, pointers_of
from .rights import resolve_paths
from .tool_config import ToolConfig, files_named_in, git_variables, tool_configs
from .toolchains import program_folders, toolchains_named_in, usual_roots

_MAX_SKILL_ENTRIES = 5000


class Visibility:
    def __init__(self, env: Mapping[str, str], credentials: Credentials, own: SandboxDirs) -> None:
        self._env, self._credentials, self._own = env, credentials, own
        self.home = Home(env)
        self.own: list[str] = []  # What bosun's workers need in order to run.
        self.programs: list[str] = []  # The folders on PATH, wherever they are.
        self.shown: list[str] = []
        self.pointed_to: list[str] = []  # Those of them that are there for the project's sake.
        self.masked: list[str] = []  # Files with credentials at the top of a folder that is shown.
        self.configs: list[ToolConfig] = []
        self.pnpm_store: PnpmStore | None = None
        self.skills: list[str] = []  # The folders of the user's skills and commands, even in bosun's home.
        self.links: dict[str, tuple[str, str]] = {}  # On the way to what is shown: each one's text and end.
        self._looking = trio.Lock()
        self._searched: set[Path] = set()
        self._first_repositories: dict[Path, Repository | None] = {}
        self._version: object = None

    async def look(self, workspace: Workspace) -> None:
        """A subagent's worktree is not searched: the model has had its hand in that."""
        folders = [] if workspace.isolations and self._searched else workspace.folders
        if self._version != self._version_now() or not self._searched.issuperset(folders):
            async with self._looking:
                self._credentials.scan()
                if self._version is None:
                    self._look_once()
                if self._version != (version := self._version_now()):
                    self._show(usual_roots(self.home))
                    self._show(
                        one for one in program_folders(self._env, self.home) if _is_outside(one, workspace)
                    )
                    self._version = version
                for folder in (
                    one for one in folders if one not in self._searched and workspace.root.is_dir()
                ):
                    await self._search(folder, workspace.worktree)

    def repositories(self, workspace: Workspace) -> list[Repository]:
        """Those of the workspace's folders, if showing them shows no more of the home folder."""
        repositories: list[Repository] = []
        for folder in workspace.folders:
            found = find_repository(folder)
            if folder not in self._first_repositories and not workspace.root.is_dir():
                continue  # It may come back, and until then no command runs.
            first = self._first_repositories.setdefault(folder, found)
            if not found or self.home.is_too_wide(str(found.common_dir)):
                continue
            # A command can make a .git that leads anywhere.
            is_new_pointer = found != first and not found.common_dir.is_relative_to(found.top)
            is_of_dotfiles = self._holds_a_home(found.top) and not workspace.holds(found.top)
            if not (is_new_pointer or is_of_dotfiles):
                repositories.append(found)
        return repositories

    def hidden_homes(self, workspace: Workspace, settings: Settings) -> list[str]:
        opened = [
            *map(str, workspace.folders),
            *resolve_paths([*settings.sandbox_read, *settings.sandbox_write]),
        ]
        return [home for home in self.home.folders if not any(is_within(home, path) for path in opened)]

    def view(self, workspace: Workspace, settings: Settings, *, has_mounts: bool) -> dict[str, Right]:
        """For the gate: what can be read without a question."""
        rights: dict[str, Right] = dict.fromkeys(self.hidden_homes(workspace, settings), "none")
        work = [path for one in self.repositories(workspace) for path in (one.top, one.common_dir)]
        visible = [
            *self.own,
            *self.shown,
            *self.skills,
            *(config.real for config in self.configs if has_mounts and config.copy),
            *map(str, (*work, *workspace.folders, *workspace.hidden, *self._credentials.ordinary)),
            *resolve_paths([*settings.sandbox_read, *settings.sandbox_write, *settings.sandbox_sockets]),
        ]
        rights |= dict.fromkeys(visible, "read")
        return rights

    @functools.cached_property
    def git_variables(self) -> dict[str, str]:
        return git_variables(self._env, self.home, self._own.config_copies)

    def _holds_a_home(self, folder: Path) -> bool:
        return any(is_within(home, str(folder)) for home in self.home.folders)

    def note_links(self, paths: Iterable[str]) -> None:
        """A link shows nothing by itself, so any may be put back."""
        for path in paths:
            self.links |= {link: (text, os.path.realpath(link)) for link, text in links_on_the_way(path)}

    def _version_now(self) -> object:
        """It changes when the user installs another toolchain."""
        folders = (self.home.expand(name) for name in ("~", "~/.local", "~/.local/share", "~/.cache"))
        return [os.path.isdir(folder) and os.stat(folder).st_mtime_ns for folder in folders]

    def _look_once(self) -> None:
        home, env = self.home, self._env
        imported = [one for one in sys.path if one.endswith(("site-packages", "dist-packages"))]
        ours = [sys.prefix, sys.base_prefix, str(Path(protocol_file).parents[1]), *imported, sys.executable]
        self.own, self.programs = self._narrow(ours), self._narrow(program_folders(env, home))
        self.configs = tool_configs(env, home, self._own.config_copies)
        self.note_links([*home.names, *(config.path for config in self.configs)])
        if sys.platform == "linux" and home.names and find_program("pnpm", env):
            with contextlib.suppress(OSError):
                self.pnpm_store = PnpmStore(env, home, self._own)
                self.note_links(self.pnpm_store.paths)
        self._show(toolchains_named_in(env, home))
        self._show(config.path for config in self.configs if not config.copy)
        self._show(path for config in self.configs for path in files_named_in(config, home))
        self._show(paths_named_in([config.path for config in self.configs if config.is_gits], home))
        self._show_skills()

    def _show_skills(self) -> None:
        """With a dotfiles manager, the folder may be a link, or each file in it."""
        folders, room = list(map(str, self._credentials.skill_folders)), _MAX_SKILL_ENTRIES
        paths = [*folders]
        for folder in folders:
            for entry in entries_of(folder) if room > 0 else ():
                room -= 1
                paths += [entry.path] * entry.is_symlink()
                folders += [entry.path] * (
                    entry.is_dir(follow_symlinks=False) and entry.name != "node_modules"
                )
        self.skills = [one for one in self._narrow(paths) if not self._credentials.is_sensitive(Path(one))]

    async def _search(self, folder: Path, worktree: Mirror | None) -> None:
        named = (self._env.get(name, "") for name in ("VIRTUAL_ENV", "CONDA_PREFIX"))
        environments = [*filter(os.path.isabs, named), self.home.expand("~/.local")]
        for place in {worktree.original, worktree.back(folder)} if worktree else ():
            environments += (f"{place}/{name}" for name in ENVIRONMENTS)  # The worktree's are made of these.
        roots = [monorepo.root for monorepo in monorepos_around(folder, self.home)]
        pointers = await pointers_of(Path(min([str(folder), *roots], key=len)), environments, self.home)
        # A repository that someone else made can link to ~/.bashrc as well as to a library.
        dotfiles = tuple(f"{home}/." for home in self.home.folders)
        for path in self._as_at_the_start(folder, self._narrow([*roots, *pointers])):
            if not (os.path.dirname(path) in self.home.folders and path.startswith(dotfiles)):
                self._show([path])
                self.pointed_to.append(path)
                inside = (Path(one.path) for one in entries_of(path) if one.is_file(follow_symlinks=False))
                self.masked += (
                    map(str, filter(self._credentials.is_sensitive, inside)) if path not in roots else ()
                )
        self._searched.add(folder)

    def _as_at_the_start(self, folder: Path, pointers: list[str]) -> list[str]:
        """A session that is resumed does not gain by what its commands have made."""
        record = Path(self._own.pointers, project_name(folder))
        with contextlib.suppress(OSError):
            if record.exists():
                return [one for one in pointers if os.fsencode(one) in record.read_bytes().split(b"\0")]
            record.parent.mkdir(exist_ok=True)
            replace_file(record, b"\0".join(map(os.fsencode, pointers)), syncs=False)
        return pointers

    def _show(self, paths: Iterable[str]) -> None:
        for path in sorted(self._narrow(paths)):
            is_hidden = self.home.holds(path) or is_within(path, "/tmp")
            if is_hidden and path not in self.shown and not self._credentials.is_sensitive(Path(path)):
                self.shown.append(path)
        self.shown.sort()

    def _narrow(self, paths: Iterable[str]) -> list[str]:
        """Where they lead, if that exists and is not all of a home."""
        there = [path for path in dict.fromkeys(paths) if os.path.exists(path)]
        self.note_links(there)
        return [path for path in map(os.path.realpath, there) if not self.home.is_too_wide(path)]


def _is_outside(path: str, workspace: Workspace) -> bool:
    steps = [path, *(link for link, _ in links_on_the_way(path))]
    return not any(
        Path(step).is_relative_to(f) for step in steps for f in (*workspace.folders, *workspace.hidden)
    )
