"""The Seatbelt back end, for macOS. It has never been run on a Mac."""

import os

from ..processes.profile import Backend, Launch, Profile, UnavailableError

_PROGRAM = "/usr/bin/sandbox-exec"
# mktemp ignores TMPDIR for the folder in /var/folders, and TLS needs the security server.
_OPENING = """\
(version 1)
(allow default)
(deny file-write*)
(allow file-write* (regex #"^/dev/(null|zero|tty|ptmx|ttys[0-9]+|fd/[0-9]+|dtracehelper)$"))
(allow file-write* (regex #"^/private/var/folders/[^/]+/[^/]+/T/"))
(deny signal)
(allow signal (target same-sandbox))
(deny appleevent-send)
(deny mach-lookup (global-name "com.apple.coreservices.launchservicesd"))
(deny network-outbound (remote unix-socket))
(allow network-outbound (literal "/private/var/run/mDNSResponder"))"""
_NO_NETWORK = """\
(deny network-outbound (remote ip) (literal "/private/var/run/mDNSResponder"))
(allow network-outbound (remote ip "localhost:*"))"""
_RULES = {
    "none": "(deny file-read-data file-write* network-outbound {0})",
    "read": "(allow file-read-data network-outbound {0}) (deny file-write* {0})",
    "write": "(allow file-read-data file-write* network-outbound {0})",
}
_GAPS = (
    "this back end has not been tested",
    "/tmp is read-only, so programs must heed TMPDIR",
    "the user's folder for temporary files is writable, and the keychain's service answers",
    "loopback is the machine's own",
    "a command survives if its worker is killed",
)


def seatbelt() -> Backend:
    if not os.path.exists(_PROGRAM):
        raise UnavailableError(f"{_PROGRAM} is missing")
    return Backend("Seatbelt", launch, has_mounts=False, gaps=_GAPS)


def launch(profile: Profile) -> Launch:
    """The last rule that matches decides. Paths travel as parameters, so none needs quoting."""
    rights = [(mount.path, mount.right) for mount in profile.mounts]
    rights += [(profile.tmp, "write")] if profile.tmp else []
    rules = [_RULES[right].format(f'(subpath (param "P{n}"))') for n, (_, right) in enumerate(rights)]
    policy = "\n".join([_OPENING, *([] if profile.has_network else [_NO_NETWORK]), *rules])
    return Launch((_PROGRAM, "-p", policy, *(f"-DP{n}={path}" for n, (path, _) in enumerate(rights)), "--"))
