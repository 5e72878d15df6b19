#!/dev/bosun/python -IS
"""Has the git broker run a program in this process's place, and runs what that program starts in turn.

In a command's sandbox, `shim.sh` starts it. In git's own it is `/bin/sh`, where all that git starts arrives.
It is copied into the sandbox and starts for each call, so it imports nothing of bosun's and little else.

A request is a file of NUL-ended fields, and descriptors. The fields are the directory, the umask, the
descriptors' numbers, the programs above this one, the count of arguments, the arguments, and the environment.
"""

import _signal  # pyright: ignore[reportMissingImports]
import _socket
import os
import sys

_SOCKET, _REAL = "/dev/bosun.socket", b"/dev/bosun/real/bin/"
_RUN_IT_YOURSELF, _START = b"yourself", b"start"
_MAX_DESCRIPTORS, _MAX_INHERITED = 32, 24
_NO_INTERPRETER = 8  # ENOEXEC


def main() -> int:
    for number in (_signal.SIGINT, _signal.SIGPIPE, _signal.SIGXFSZ):
        _signal.signal(number, _signal.SIG_DFL)
    argv = [os.fsencode(word) for word in sys.argv[1:]]
    if sys.argv[0].endswith(".py"):
        return delegate(argv)
    argv = [b"/bin/sh", *argv] if argv[0].startswith(b"-") else argv
    copies = {word: _copy_of(word) for word in argv[1:] if _is_in_git_directory(word)}
    code = delegate([argv[0], *(copies.get(word, word) for word in argv[1:])])
    for original, copy in copies.items():
        _take_back(copy, original)
    return code


def delegate(argv: list[bytes]) -> int:
    inherited = [
        int(name) for name in os.listdir("/proc/self/fd") if os.path.lexists(f"/proc/self/fd/{name}")
    ]
    inherited = inherited[:_MAX_INHERITED]
    env = _read("/proc/self/environ").split(b"\0")[:-1]  # Python may have added to its own.
    os.umask(umask := os.umask(0))
    numbers = b" ".join(b"%d" % number for number in inherited)
    fields = [os.getcwdb(), b"%d" % umask, numbers, _ancestors(), b"%d" % len(argv), *argv, *env]
    request = os.open("/dev/shm", os.O_TMPFILE | os.O_RDWR, 0o600)
    os.write(request, b"".join(field + b"\0" for field in fields))
    ours, theirs = _socket.socketpair(_socket.AF_UNIX, _socket.SOCK_SEQPACKET)
    data = b"".join(number.to_bytes(4, sys.byteorder) for number in (theirs.fileno(), request, *inherited))
    sender = _socket.socket(_socket.AF_UNIX, _socket.SOCK_DGRAM)
    sender.sendmsg([b"."], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, data)], 0, _SOCKET)
    theirs.close()
    while True:
        answer, ancillary, _, _ = ours.recvmsg(
            4096, _socket.CMSG_SPACE(4 * _MAX_DESCRIPTORS), _socket.MSG_CMSG_CLOEXEC
        )
        if answer == _RUN_IT_YOURSELF:
            os.execve(_REAL + argv[0], argv, _as_dict(env))
        if answer != _START:
            code, _, complaint = (answer or b"128 The git broker has gone.").partition(b" ")
            if complaint:
                os.write(2, b"bosun: " + complaint + b"\n")
            return int(code)
        descriptors = memoryview(ancillary[0][2]).cast("i").tolist()
        if not os.fork():
            ours.close()
            _serve(descriptors, [entry for entry in env if not entry.startswith(b"GIT_")])
        for descriptor in descriptors:
            os.close(descriptor)
        os.waitpid(-1, os.WNOHANG)  # An earlier one, or a long rebase would pile them up.


def _serve(descriptors: list[int], env: list[bytes]) -> None:
    """Runs a program for git, with the variables that git was not given, and answers with its exit code."""
    answers, request, *theirs = descriptors
    try:
        if not (child := os.fork()):
            _start(os.pread(request, os.fstat(request).st_size, 0).split(b"\0")[:-1], theirs, env)
        os.closerange(0, answers)  # Git waits for its pipes to close.
        os.closerange(answers + 1, os.sysconf("SC_OPEN_MAX"))
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        os.write(answers, b"%d" % (code if code >= 0 else 128 - code))
    except OSError as error:
        os.write(2, f"bosun: {error}\n".encode(errors="replace"))
    finally:
        os._exit(127)


def _start(fields: list[bytes], descriptors: list[int], env: list[bytes]) -> None:
    folder, umask, numbers, _, count, *rest = fields
    argv, variables = rest[: int(count)], _as_dict([*env, *rest[int(count) :]])
    places = [int(number) for number in numbers.split()]
    clear = max([*places, *descriptors]) + 1
    parked = [os.dup2(one, clear + index, inheritable=False) for index, one in enumerate(descriptors)]
    for descriptor, place in zip(parked, places, strict=True):
        os.dup2(descriptor, place)
    os.chdir(folder)
    os.umask(int(umask))
    try:
        os.execve(argv[0], argv, variables)
    except OSError as error:
        if error.errno != _NO_INTERPRETER:
            raise
        os.execve(b"/bin/sh", [b"/bin/sh", *argv], variables)


def _is_in_git_directory(word: bytes) -> bool:
    """As a commit's message or a rebase's list is, which an editor or a hook must be able to change."""
    return os.path.isfile(word) and b".git/" in os.path.abspath(word)


def _copy_of(original: bytes) -> bytes:
    folder = os.path.join(os.environb[b"TMPDIR"], b"git-" + os.urandom(8).hex().encode())
    os.mkdir(folder, 0o700)
    with open(copy := os.path.join(folder, os.path.basename(original)), "xb") as file:
        file.write(_read(original))
    beside = os.path.dirname(os.path.abspath(original))
    for name in set(os.listdir(beside)) - {
        os.path.basename(original)
    }:  # A hook may look for MERGE_HEAD there.
        os.symlink(os.path.join(beside, name), os.path.join(folder, name))
    return copy


def _take_back(copy: bytes, original: bytes) -> None:
    if os.path.isfile(copy) and (content := _read(copy)) != _read(original):
        with open(original, "wb") as file:
            file.write(content)
    for name in os.listdir(folder := os.path.dirname(copy)):
        os.unlink(os.path.join(folder, name))
    os.rmdir(folder)


def _ancestors() -> bytes:
    names, pid = list[bytes](), os.getppid()
    while pid > 1 and not sys.argv[0].endswith(".py"):
        names.append(os.path.basename(os.readlink(b"/proc/%d/exe" % pid)))
        pid = int(_read(f"/proc/{pid}/stat").rpartition(b")")[2].split()[1])
    return b"/".join(names)


def _as_dict(env: list[bytes]) -> dict[bytes, bytes]:
    return {name: value for name, _, value in (entry.partition(b"=") for entry in env) if name}


def _read(path: str | bytes) -> bytes:
    with open(path, "rb") as file:
        return file.read()


if __name__ == "__main__":
    try:
        sys.exit(main())
    except OSError as error:
        os.write(2, f"bosun: The git broker cannot be used: {error}.\n".encode(errors="replace"))
        sys.exit(128)
