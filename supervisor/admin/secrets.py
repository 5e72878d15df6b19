"""List, store and delete secrets: `bosun secrets`."""

from collections.abc import Callable, Mapping
from pathlib import Path

from ..git.projects import projects_of
from ..secrets.store import MAX_SECRET_BYTES, SecretStore, check_name
from ..settings.layers import home_folder
from ..storage.folder_identity import earlier_path


class ProjectSecrets:
    def __init__(self, folder: Path, env: Mapping[str, str]) -> None:
        home, projects = home_folder(env), projects_of(folder)
        self.project = projects[0]
        old = earlier_path(home, self.project)
        self.news_of_move = _follow_move(home, old, self.project, env) if old else ""
        self._store = SecretStore(home, projects)

    def listing(self, *, is_global: bool) -> tuple[list[str], list[str]]:
        """The names, and remarks on those that are not the project's own."""
        store = self._store
        if is_global:
            return store.names("global"), []
        shared = [name for name in store.names("global") if store.scope_of(name) == "global"]
        unscoped = [name for name in store.names("unscoped") if store.scope_of(name) == "unscoped"]
        remarks = [f"Global: {', '.join(shared)}."] if shared else []
        if unscoped:
            advice = "" if store.may_use_unscoped else " `bosun secrets allow` lets this project use them."
            remarks.append(f"Stored by an earlier release, for no project: {', '.join(unscoped)}.{advice}")
        return store.names(), remarks

    def save(self, name: str, read: Callable[[int], bytes], *, is_global: bool) -> None:
        """`read` is given the most bytes to take. A bad name is refused before the user types a value."""
        check_name(name)
        self._store.set(name, read(MAX_SECRET_BYTES + 1), is_global=is_global)

    def delete(self, name: str, *, is_global: bool) -> None:
        self._store.remove(name, is_global=is_global)

    def answer_for_unscoped(self, *, may_use: bool) -> list[str]:
        """Gives their names."""
        if names := self._store.names("unscoped"):
            self._store.answer_for_unscoped(may_use=may_use)
        return names


def _follow_move(home: Path, old: Path, new: Path, env: Mapping[str, str]) -> str:
    import trio

    from ..git.client import Git
    from ..processes.environment import command_environment
    from ..processes.table import ProcessTable
    from .moved_project import follow_move

    return trio.run(follow_move, home, old, new, Git(ProcessTable(), new, command_environment(env, new)))
