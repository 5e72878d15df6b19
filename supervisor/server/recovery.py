"""Going on after a supervisor has died. What was changed for the session alone is in no file, so the front
end hands it back."""

import os

from ...protocol.events import Notice
from ...protocol.interaction import Status
from ...protocol.text import valid_text
from ..agent.state import Session
from ..commands.base import change
from ..errors import UsageError
from ..workspace.added_directories import with_folder


async def restore(session: Session, status: Status) -> None:
    change(session, permission=status.permission, sandbox=status.sandbox_mode)
    for folder in map(os.fsdecode, status.added_folders):
        try:
            session.workspace = with_folder(session.workspace, folder, session.gate.credentials)
        except UsageError as error:
            await session.emit(Notice(valid_text(str(error))))
