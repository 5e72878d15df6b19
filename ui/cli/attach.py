"""`bosun attach`. Like a task, it starts without typer."""

import sys

from ..live.attaching import find_to_attach
from .errors import CommandLineError
from .options import Options
from .tasks import can_ask, can_use_the_screen, converse, run_interactive


def attach_by_name(options: Options, session: str = "") -> int:
    if options.has("--json") or not (can_use_the_screen(options) or can_ask()):
        raise CommandLineError("attach needs a terminal. From a script, use `bosun send` and `bosun wait`.")
    fields = options.open_fields()
    session_id, attachment = find_to_attach(session, fields["folder"])
    if attachment is None:
        print(f"Session {session_id} is not running, so it is resumed here.", file=sys.stderr)
        return run_interactive(options, resume_id=session_id)
    return converse(options, fields, attachment=attachment)
