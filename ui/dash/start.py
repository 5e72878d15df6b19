"""Start the dashboard."""

import contextlib
import sys
from typing import Any

from ...protocol.requests import Open
from ...protocol.system.garbage import resume_gc
from ...protocol.system.keys import take_environment
from ...protocol.text import counted
from ...supervisor.admin.live import LiveSessions
from ...supervisor.admin.looks import looks
from ..tui.start import guarding_the_terminal


def run_dash(fields: dict[str, Any]) -> int:
    """The fields are those that open the tasks which it starts."""
    opening, env = Open(**fields), take_environment()
    theme, notify = looks(opening, env)
    sessions = LiveSessions(env)
    sessions.make_folder()
    with guarding_the_terminal():
        from .app import DashApp

        app = DashApp(opening, env, theme, notify)
        resume_gc()
        app.run()
    if app.failure:
        raise app.failure
    if count := len(sessions.addresses()):
        with contextlib.suppress(OSError):
            print(f"{counted(count, 'session')} still running. `bosun dash` comes back.", file=sys.stderr)
    return app.return_code or 0
