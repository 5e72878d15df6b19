"""Messages of the brokers, which do for a sandboxed command what it may not do itself.

A brokered command's worker has a second socket to the supervisor, the link, which closes when the command
ends. Each packet on it is one request with its descriptors, of which the first takes the answer: a number.
"""

from typing import Annotated, Literal

from msgspec import Meta

from .wire import Message

SHIMS = "/dev/bosun"  # In the sandbox. The shims in `workers/shell/` spell it too.
RESOLVER = "127.0.0.53"
MAX_DESCRIPTORS = 32
Port = Annotated[int, Meta(ge=0, le=65_535)]


class GitWatch(Message, frozen=True):
    """For git with `.git` writable: what it starts and what it changes are judged first."""

    programs: tuple[bytes, ...]  # All that may run with those rights.
    guarded: tuple[bytes, ...]  # The git directories that commands cannot change.
    workspace: tuple[bytes, ...]  # Any other `.git` in these is watched too.
    staged: tuple[bytes, ...]  # Directories of hooks that are copies.
    settings: tuple[bytes, ...]  # bosun's own directories, which only a checkout may change unasked.


class Brokering(Message, frozen=True):
    """With `RunProgram`, whose first descriptor is then the link."""

    has_shims: bool = False
    # What keeps the command from making connections itself.
    confinement: Literal["namespace", "landlock"] | None = None
    intercepts: bool = False  # Connections are taken over at `connect`.
    has_proxy: bool = False  # And also offered through the proxy variables.
    git: GitWatch | None = None
    closes_abstract_sockets: bool = False


# Requests on the link


class Execute(Message, frozen=True):
    """From a shim: a file that describes the program, then its descriptors. The answer is its exit code."""


class Connect(Message, frozen=True):
    """With the socket that is to reach the host. The answer is an errno, or 0.

    For `relay` that is a listener, whose one connection is carried. For `proxy` it is a connection that
    begins with an HTTP proxy request, which names the host. For `direct` it is the command's own.
    """

    way: Literal["relay", "proxy", "direct"]
    name: Annotated[str, Meta(max_length=255)] = ""
    port: Port = 0


class GitChange(Message, frozen=True):
    """Git is about to change this file: a `config` by its `.lock`. The answer is an errno, or 0."""

    kind: Literal["config", "program", "history", "worktree"]
    path: bytes


BrokerRequest = Execute | Connect | GitChange


# Jobs of the network worker


class Carry(Message, frozen=True):
    """With a socket for `MayReach` questions, then the request's descriptors. Answered by `Accepted`."""

    request: Connect


class Flush(Message, frozen=True):
    """Answered by `Accepted`, once what the command sent last has gone out."""


class ServeNamespace(Message, frozen=True):
    """With the namespace's descriptors. Answered by `Accepted`, once names can be looked up in it."""

    project: str


class ForwardPorts(Message, frozen=True):
    """Forward those on which commands listen now, and no others. Answered by `Forwarded`."""


class Accepted(Message, frozen=True):
    pass


class Forwarded(Message, frozen=True):
    ports: tuple[tuple[Port, Port], ...]  # Each with the machine's port that leads to it.


NetworkJob = Carry | Flush | ServeNamespace | ForwardPorts
NetworkReport = Accepted | Forwarded
