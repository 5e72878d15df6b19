"""The programs that git starts and that need the user's credentials, which only the outside has.

A command can make git start anything. So a program is known by the form of its arguments, and what runs
outside is the one that the user's own configuration names.
"""

import os
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence

import msgspec

from ...permissions.git_config import Entry
from .requests import Invocation

_SHELL = "/bin/sh"
_SSH_ARGUMENTS = (
    r"(?:(?:-o\0SendEnv=GIT_PROTOCOL|-[46]|-p\0(?P<port>\d{1,5}))\0)*"
    r"(?:[\w.+-]+@)?(?!-)(?P<host>[\w.:-]+)"
    r"\0git-(?P<service>upload-pack|receive-pack|upload-archive) '[^'\0]*'"
)
_SIGNERS = {  # By the form of their arguments: the settings that name the program, and its default.
    r"--status-fd=2\0-bsau\0[^\0]+": (
        ("gpg.program", "gpg.openpgp.program", "gpg.x509.program"),
        ("gpg", "gpgsm"),
    ),
    r"-Y\0sign\0-n\0git\0-f\0[^\0]+\0(-U\0)?/[^\0]*/\.git_signing_buffer_tmp\w+": (
        ("gpg.ssh.program",),
        ("ssh-keygen",),
    ),
}
_LOCAL_TRANSPORT = r"git-(?P<service>upload-pack|receive-pack) (?P<path>'[^']*'(?:\\[!']'[^']*')*)"
# Who may be given a password. Any other would pass it on to the command.
_HTTP_CLIENTS = ("git-remote-http", "git-remote-https", "git-lfs")


class CredentialHelper(msgspec.Struct, frozen=True):
    argv: tuple[str, ...]
    needs: str  # Completes "It needs ...".
    pushes: bool = False
    host: tuple[str, int] | None = None
    repository: str | None = None  # The path of a remote on this machine.
    gives_password: bool = False
    is_follow_up: bool = False  # It is worth no question of its own.


def credential_helper(
    started: Invocation, config: Sequence[Entry], env: Mapping[str, str]
) -> CredentialHelper | None:
    """`config` and `env` are the user's own."""
    words = list(started.argv)
    is_shell = words[:2] == [_SHELL, "-c"] and len(words) > 3
    command, *args = words[3:] if is_shell else words
    if is_shell and words[2] != command + ' "$@"' * bool(args):
        return None
    values, joined = dict(config), "\0".join(args)

    def is_named(program: str) -> bool:
        return command == program or (not is_shell and os.path.basename(command) == program)

    if found := re.fullmatch(_SSH_ARGUMENTS, joined, re.ASCII):
        line = (
            env.get("GIT_SSH_COMMAND")
            or values.get("core.sshcommand")
            or shlex.quote(env.get("GIT_SSH", "ssh"))
        )
        if is_named(line) and not any(word.startswith("-") for word in args[-2:]):
            host = found["host"], int(found["port"] or 22)
            argv = (_SHELL, "-c", f'{line} "$@"', line, *args)
            return CredentialHelper(argv, "the user's SSH keys", found["service"] == "receive-pack", host)
    for form, (settings, defaults) in _SIGNERS.items():
        programs = [*(values[name] for name in settings if name in values), *defaults]
        if re.fullmatch(form, joined) and (program := next(filter(is_named, programs), None)):
            return CredentialHelper((program, *args), "the user's signing key")
    if is_shell and not args:
        if found := re.fullmatch(_LOCAL_TRANSPORT, command):
            path = os.path.join(started.folder, shlex.split(found["path"])[0])
            argv, pushes = ("git", found["service"]), found["service"] == "receive-pack"
            return CredentialHelper(
                argv, f"the repository at {os.path.normpath(path)}", pushes, repository=path
            )
        line, _, action = command.rpartition(" ")
        if action in ("get", "store", "erase") and line in _password_helpers(config):
            argv, is_get = (_SHELL, "-c", command), action == "get"
            return CredentialHelper(
                argv, "the user's git credentials", gives_password=is_get, is_follow_up=not is_get
            )
    return None


def is_for_http(started: Invocation) -> bool:
    return any(program in _HTTP_CLIENTS for program in started.ancestors)


def lfs_upload(started: Invocation, script: bytes) -> CredentialHelper | None:
    """For the pre-push hook that `git lfs install` writes. It needs what the push itself needs."""
    lines, args = script.splitlines(), started.argv[1:]
    is_stock = (
        len(lines) == 3
        and lines[1].startswith(b"command -v git-lfs ")
        and lines[2] == b'git lfs pre-push "$@"'
    )
    if not is_stock or any(word.startswith("-") for word in args):
        return None
    return CredentialHelper(
        ("git", "lfs", "pre-push", *args), "the user's credentials for Git LFS", pushes=True
    )


def _password_helpers(config: Sequence[Entry]) -> Iterator[str]:
    for name, value in config:
        if re.fullmatch(r"credential\.(.*\.)?helper", name) and value:
            yield value[1:] if value[0] == "!" else value if value[0] == "/" else f"git credential-{value}"
