"""The program's entry point. Every import here delays every start, and Ctrl+C during it is a traceback."""

import gc
import os
import sys


def main() -> int:
    try:
        return _start()
    except KeyboardInterrupt:
        return 130


def _start() -> int:
    if sys.argv[1:] == ["--version"] and "_BOSUN_COMPLETE" not in os.environ:
        return _print_version()
    if sys.getfilesystemencoding() != "utf-8":
        _restart_in_utf8_mode()
    from ...protocol.system.garbage import postpone_gc

    _forget_pythonpath()
    postpone_gc()
    try:
        return _run(sys.argv[1:])
    except Exception as error:  # The process boundary: no traceback reaches a user.
        from .errors import report

        return report(error)
    finally:
        gc.freeze()  # Nor is there a point in collecting on the way out.


def _run(arguments: list[str]) -> int:
    if os.environ.get("_BOSUN_COMPLETE"):
        from .completion import candidates

        sys.stdout.writelines(f"{word}\n" for word in candidates(arguments))
        return 0
    from .options import take_options
    from .tasks import TASK_COMMANDS, plain_task, run_interactive

    options, words = take_options(arguments)
    if options.has("--version"):
        return _print_version()
    if words[:1] in (["-c"], ["--continue"]):
        words[0] = "continue"
    command = "".join(words[:1])
    options.check_for(command, takes_a_task=command in TASK_COMMANDS)
    if not words:
        return run_interactive(options)
    # typer and the pydantic under it take as long to load as all the rest, and a plain task needs neither.
    if command in TASK_COMMANDS and (task := plain_task(words[1:])) is not None:
        return TASK_COMMANDS[command](options, *task)
    if command == "attach" and (names := plain_task(words[1:])) is not None and len(names) <= 1:
        from .attach import attach_by_name

        return attach_by_name(options, *names)
    from .app import run_subcommand

    return run_subcommand(options, words)


def _print_version() -> int:
    from ...protocol import __version__

    print(f"bosun {__version__}")
    return 0


def _restart_in_utf8_mode() -> None:
    """Models write any character in a path or a command, which another locale could not encode."""
    arguments = map(_as_utf8, sys.orig_argv[1:])
    os.execv(sys.executable, [sys.executable, "-X", "utf8", *arguments])


def _as_utf8(argument: str) -> bytes:
    """A task that was typed in the locale's encoding keeps its letters, and a path its bytes."""
    given = os.fsencode(argument)
    is_utf8 = given.decode(errors="replace").encode() == given
    return given if is_utf8 or os.path.lexists(given) else argument.encode(errors="surrogateescape")


def _forget_pythonpath() -> None:
    """It is meant for the user's project, whose `msgpack.py` must not stand in for ours."""
    if (setting := os.environ.get("PYTHONPATH")) and not sys.flags.ignore_environment:
        theirs = {os.path.abspath(folder) for folder in setting.split(os.pathsep)}
        ours = (sys.prefix + os.sep, sys.base_prefix + os.sep + "lib")
        sys.path[:] = [entry for entry in sys.path if entry not in theirs or entry.startswith(ours)]
