"""Finding live sessions, and what is known of one that is not: for `bosun ps`, `attach`, `wait` and so on."""

import contextlib
import itertools
import os
from collections.abc import Mapping
from pathlib import Path

from msgspec.structs import replace

from ...protocol.conversation import Assistant, ToolResult, User
from ...protocol.events import Error, TurnEnded
from ...protocol.live import Address, LiveStatus
from ...protocol.requests import Open
from ...protocol.text import short_id
from ..errors import UsageError, UserError
from ..git.client import find_repository
from ..journal.branches import current_branch
from ..journal.dormant import dormant_opening, dormant_statuses, forget_dormant
from ..journal.entries import JobChanged
from ..journal.reader import read_saved
from ..journal.store import SessionStore
from ..settings.layers import home_folder
from ..settings.project import WORKTREES_FOLDER
from ..storage.failed_starts import take_failures
from ..storage.live import LIVE, SOCKET, live_entries


class LiveSessions:
    def __init__(self, env: Mapping[str, str]) -> None:
        self._home = home_folder(env)
        self._store = SessionStore(self._home)

    def addresses(self) -> list[Address]:
        """The oldest first."""
        found: list[Address] = []
        for stem, key in live_entries(self._home, SOCKET):
            session_id, _, pid = os.path.basename(stem).rpartition(".")
            if pid.isdecimal():
                found.append(Address(session_id, int(pid), stem + SOCKET, key))
        return found

    def make_folder(self) -> str:
        """The one in which sessions appear, for whoever is to watch it."""
        self._home.mkdir(mode=0o700, parents=True, exist_ok=True)
        (folder := self._home / LIVE).mkdir(mode=0o700, exist_ok=True)
        return str(folder)

    def dormant_work(self) -> list[LiveStatus]:
        """Those that have exited for being idle, and whose worktree has yet to land."""
        found = dormant_statuses(self._store.folder)
        return [replace(one, ports=()) for one in found if one.worktree and os.path.isdir(one.cwd)]

    def address_of(self, session_id: str) -> Address | None:
        return next((one for one in self.addresses() if one.session_id == session_id), None)

    def id_of(self, name: str) -> str:
        """Of a session that is live or saved, or of the latest in this project's worktree of that name.

        The store does not list one in which nothing was said yet.
        """
        live = [
            one.session_id for one in self.addresses() if name in (one.session_id, short_id(one.session_id))
        ]
        try:
            return live[0] if len(live) == 1 else self._store.find(name).name
        except UsageError:
            if session_id := self._latest_in_worktree(name):
                return session_id
            raise

    def _latest_in_worktree(self, name: str) -> str | None:
        """A live one comes first."""
        if not (repository := find_repository(Path.cwd())):
            return None
        inside = f"{repository.main_checkout / WORKTREES_FOLDER}/{name}/"
        live = ((one.session_id, self._folder_of(one)) for one in reversed(self.addresses()))
        saved = ((one.id, one.summary.cwd) for one in self._store.newest_first())
        found = (one for one, folder in itertools.chain(live, saved) if f"{folder}/".startswith(inside))
        return next(found, None)

    def _folder_of(self, address: Address) -> Path | None:
        with contextlib.suppress(OSError):  # It has just ended, with nothing said.
            return self._store.workspace_of(self._store.folder / address.session_id)
        return None

    def take_failures(self) -> list[str]:
        return take_failures(self._home)

    def latest_dormant(self, folder: Path) -> str | None:
        """The id of the folder's latest session, if that has exited for being idle."""
        latest = self._store.latest_in(folder)
        return latest.name if latest and dormant_opening(latest) else None

    def reopening(self, session_id: str) -> Open | None:
        """For one that has exited for being idle."""
        return dormant_opening(self._store.folder / session_id)

    def keep_closed(self, session_id: str) -> None:
        forget_dormant(self._store.folder / session_id)

    def last_result(self, session_id: str) -> tuple[TurnEnded, str]:
        """From the journal: how the last turn ended, and what went wrong in it."""
        result, answer, error, finishing = None, "", "", set[str]()
        for entry in current_branch(read_saved(self._store.folder / session_id).entries):
            match entry:
                case User():
                    result, answer, error = None, "", ""
                case Assistant(text=text, calls=calls):
                    answer = "" if calls else text
                    finishing = {call.id for call in calls if call.name == "finish"}
                case ToolResult(call_id=call_id, content=content) if call_id in finishing:
                    answer = content
                case Error(message=message) if not result:
                    error = message
                case TurnEnded():
                    result = replace(entry, answer=answer)
                case JobChanged(name=name, is_server=True) if result:  # It owes no result after all.
                    result = replace(result, awaits=tuple(one for one in result.awaits if one != name))
        if not result:
            raise UserError(
                f"Session {session_id} has no turn that came to an end: its process was stopped or killed "
                f"first, or none began. `bosun resume {session_id}` goes on with it."
            )
        return result.as_last(error)
