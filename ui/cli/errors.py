"""Errors outside a session: their message and exit code."""

import sys

from ...protocol.text import printable


class CommandLineError(Exception):
    """The command line cannot be meant."""


def report(error: Exception) -> int:
    """Tell the user, and give the exit code."""
    from ...supervisor.errors import UsageError, describe, first_cause
    from ..transport.attachment import AttachError

    message = str(error) if isinstance(error, CommandLineError | AttachError) else describe(error)
    print(f"bosun: {printable(message)}", file=sys.stderr)
    return 2 if isinstance(first_cause(error), CommandLineError | UsageError) else 1
