"""The Landlock back end, for machines that refuse user namespaces.

Landlock can only grant, and a grant covers all that is below it. So a path is hidden by granting each of its
neighbours in place of their folder, and nothing inside a writable folder can be guarded.
"""

import contextlib
import os
from collections.abc import Collection, Iterator

from ...protocol.system import landlock as kernel
from ...protocol.system.python import python_module
from ..processes.profile import Backend, Launch, Profile, UnavailableError, is_within

_READ = kernel.EXECUTE | kernel.READ_FILE | kernel.READ_DIR
_WRITE = kernel.EVERYTHING & ~(kernel.MAKE_CHAR | kernel.MAKE_BLOCK)
_DEVICES = ("null", "zero", "full", "random", "urandom", "tty", "ptmx", "pts", "shm")
_GAPS = (
    ".git and .bosun are writable, so new git hooks and settings are reviewed after each command",
    "a command that can write asks where a denied path is in its reach",
    "/tmp is the machine's own",
    "modes and times of the user's files can be changed",
    "a command survives if all of bosun's processes are killed at once",
)
_GAPS_BEFORE = {
    kernel.TRUNCATE_SINCE: "the user's files can be emptied",
    kernel.SCOPES_SINCE: "the user's other processes can be signalled",
    kernel.SOCKETS_SINCE: "sockets such as Docker's can be reached",
}


def landlock(has_network: bool) -> Backend:
    if (version := kernel.version()) < kernel.MOVES_SINCE:
        raise UnavailableError("it needs Linux 5.19 or newer, with Landlock switched on")
    gaps = [*_GAPS, *(gap for since, gap in _GAPS_BEFORE.items() if version < since)]
    if not has_network:
        has_tcp_rules = version >= kernel.TCP_SINCE
        gaps.append(
            "UDP is open, and TCP is closed on loopback too" if has_tcp_rules else "the network is open"
        )
    return Backend("Landlock", _launch, has_mounts=False, gaps=tuple(gaps), can_guard=False)


def _launch(profile: Profile) -> Launch:
    options = [] if profile.has_network else ["--no-connect" if profile.is_brokered else "--no-tcp"]
    if profile.overrides_owners:
        options.append("--override-owners")
    rules = [f"{rights}:{path}" for path, rights in _rules(profile).items()]
    return Launch((*python_module("bosun.workers.confine"), profile.required, *options, *rules, "--"))


def _rules(profile: Profile) -> dict[str, int]:
    hidden = ["/dev", *(mount.path for mount in profile.mounts if mount.right == "none")]
    # No folder above a hidden one can be listed, since that right would reach the names in it too.
    rules = {"/dev": kernel.READ_DIR} | dict.fromkeys(_around("/", hidden), _READ)
    rules |= {f"/dev/{name}": _WRITE for name in _DEVICES}
    for mount in profile.mounts:
        if mount.right == "write":
            rules[mount.path] = _WRITE
        elif mount.right == "read":
            rules.setdefault(mount.path, kernel.READ_DIR)
            rules |= dict.fromkeys(_around(mount.path, hidden), _READ | kernel.RESOLVE_UNIX)
    if profile.tmp:
        rules[profile.tmp] = _WRITE
        # Many programs ignore TMPDIR. But a grant on /tmp would also open a home or a project that lies
        # there.
        if not any(is_within(mount.path, "/tmp") and mount.right != "write" for mount in profile.mounts):
            rules["/tmp"] = _WRITE & ~kernel.RESOLVE_UNIX
    return rules


def _around(path: str, hidden: Collection[str]) -> Iterator[str]:
    """The fewest paths that cover all of this one but what is hidden."""
    inside = [one for one in hidden if is_within(one, path)]
    if not inside:
        yield path
    elif path not in inside:
        with contextlib.suppress(OSError):
            for name in os.listdir(path):
                yield from _around(os.path.join(path, name), inside)
