"""Redirections: the files that they open, and what a command gets as its input."""

from collections.abc import Sequence

from .arguments import UNKNOWN, any_unknown
from .call import STREAMS, Call, Stdin
from .expansion import PIPE_PATH
from .nodes import Redirect

DOCUMENTS = ("<<", "<<-", "<<<")
_SOCKETS = ("/dev/tcp/", "/dev/udp/")


def writes_a_file(redirect: Redirect, targets: Sequence[str]) -> bool:
    if ">" not in redirect.operator or _duplicates(redirect, targets):
        return False
    return len(targets) != 1 or (targets[0] not in STREAMS and targets[0] != PIPE_PATH)


def cannot_fail(redirect: Redirect) -> bool:
    return redirect.operator in DOCUMENTS or redirect.target.source in ("/dev/null", "1", "2")


def note_write(call: Call, redirect: Redirect, targets: Sequence[str]) -> None:
    call.found.spell([redirect.descriptor + redirect.operator, *targets])
    if any(target.startswith(_SOCKETS) for target in targets):
        _note_sockets(call, targets)
        return
    call.found.mark_not_read_only("it writes a file")
    call.opens(targets)
    call.destroys(targets, follows_links=True)


def note_other(call: Call, redirect: Redirect, targets: Sequence[str]) -> Stdin:
    """Inspect a redirection that writes no file, and return the command's input after it."""
    reads = redirect.operator.startswith("<")
    is_input = reads and redirect.descriptor in ("", "0")
    # With a file on descriptor 1, even a read-only one, a write to /dev/stdout would open that file.
    is_usual = is_input if reads else not _duplicates(redirect, targets) or targets[0] in ("1", "2", "-")
    if not is_usual or redirect.descriptor.startswith("{"):
        call.found.mark_not_read_only("it rearranges file descriptors")
    if redirect.operator in DOCUMENTS:
        return call.input._replace(text=targets[0], is_file=False) if is_input else call.input
    if redirect.operator == "<":
        call.opens(targets)
        _note_sockets(call, targets)
        if any_unknown(targets):
            call.found.mark_not_read_only("the file that it reads is not known")
    if not is_input:
        return call.input
    is_file = redirect.operator == "<" and not any(
        target.startswith(("/dev/", "/proc/")) for target in targets
    )
    return call.input._replace(text=None, is_file=is_file)


def _duplicates(redirect: Redirect, targets: Sequence[str]) -> bool:
    is_descriptor = len(targets) == 1 and (targets[0] == "-" or targets[0].removesuffix("-").isdecimal())
    return redirect.operator in ("<&", ">&") and is_descriptor and targets[0].isascii()


def _note_sockets(call: Call, targets: Sequence[str]) -> None:
    for target in targets:
        if target.startswith(_SOCKETS):
            call.found.mark_not_read_only("it opens a network connection")
            protocol, _, address = target.removeprefix("/dev/").partition("/")
            if UNKNOWN not in address:
                call.found.urls[f"{protocol}://{address.replace('/', ':')}"] = None
