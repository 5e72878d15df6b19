"""Start the TUI. The supervisor is started before Textual is imported, so that both load at once."""

import contextlib
import functools
import os
import signal
import subprocess
import sys
from collections.abc import Iterator
from typing import Any

from ...protocol.system.keys import take_environment
from ..transport.link import Link, drain, send_last
from ..transport.process import SupervisorProcess
from .early_input import EarlyInput

# If its input ends without a line, the TUI was killed. A shell that has reset the modes since is left alone.
_GUARD = r"""
read _ && exit
printf '\033[?1000l\033[?1003l\033[?1015l\033[?1006l\033[?1016l\033[?1004l\033[?2004l\033[?2026l\033[?2048l'
printf '\033[<u\033[>4m\033[0m\033[?1049l\033[?7h\033[?25h\033[23;2t'
exec 0<&1
case $(stty -a) in *-isig*) stty sane; esac
"""


def run_tui(
    opening: dict[str, Any],
    *,
    remark: str = "",
    demo_task: str = "",
    goal: str = "",
    attachment: Link | None = None,
) -> int:
    """The remark is shown, and the task or the goal sent, as soon as the session is open."""
    env = take_environment()
    with (
        guarding_the_terminal(),
        contextlib.closing(EarlyInput()) as early_input,
        contextlib.closing(attachment or SupervisorProcess(env)) as link,
    ):
        early_input.start()
        if env.get("TERM") in ("xterm-kitty", "xterm-ghostty"):
            # SSH drops this, and an image is named to these terminals by an exact colour.
            os.environ.setdefault("COLORTERM", "truecolor")
        from textual import constants

        # Frames are already paced before they reach Textual, whose own pacing would only add to their delay.
        constants.MAX_FPS = 500
        from ...protocol.requests import Open, Stop
        from .app import BosunApp
        from .driver import Driver

        request = Open(**opening, attendance="present", can_detach=not demo_task)
        app = BosunApp(link, request, env, remark, demo_task, goal)
        app.driver_class = functools.partial(Driver, early_input=early_input)  # pyright: ignore[reportAttributeAccessIssue]
        try:
            app.run()
            link = app.connection.link  # After a crash it is another.
            if link.is_guest or app.is_detached or app.return_code == 128 + signal.SIGHUP:
                link.hang_up()
            elif app.team and not app.return_code:
                _let_the_team_finish(link, *app.team.words_on_leaving)
        finally:
            if not app.connection.link.is_guest:
                send_last(app.connection.link.socket, Stop())  # Or it could take this for a hangup.
            app.connection.link.close()
    if app.failure:
        raise app.failure
    with contextlib.suppress(OSError):
        print(app.last_words, end="", file=sys.stderr, flush=True)
    return app.return_code or 0


def _let_the_team_finish(link: Link, before: str, after: str) -> None:
    """The terminal has been released. Ctrl+C skips the wait."""
    from ...protocol.requests import Leave

    signal.signal(signal.SIGINT, signal.default_int_handler)
    with contextlib.suppress(OSError):
        with contextlib.suppress(KeyboardInterrupt):
            print(before, file=sys.stderr, flush=True)
            send_last(link.socket, Leave())
            drain(link.socket, None)
        link.close()
        print(after, file=sys.stderr, flush=True)


@contextlib.contextmanager
def guarding_the_terminal() -> Iterator[None]:
    """No process can clean up after its own `kill -9`."""
    guard = subprocess.Popen(
        ["/bin/sh", "-c", _GUARD],
        stdin=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env={"PATH": "/usr/bin:/bin"},
        start_new_session=True,
    )
    try:
        yield
    finally:
        guard.communicate(b"\n")
