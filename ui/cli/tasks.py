"""The subcommands that give the agent a task. Their docstrings are their help."""

import os
from collections.abc import Callable

from .failure import CommandLineError
from .options import Options
from .piped import task_with_piped_input


def run(options: Options, task: str) -> int:
    """Carry out a task and print the answer. Piped input is added to the task."""
    return _headless(options, task, resume_latest=False)


def continue_(options: Options, task: str) -> int:
    """Reopen this folder's latest session, or give it one more task (also: -c)."""
    if not task.strip() and os.isatty(0) and not options.has("--json"):
        return converse(options, resume_latest=True)
    return _headless(options, task, resume_latest=True)


TASK_COMMANDS: dict[str, Callable[[Options, str], int]] = {"run": run, "continue": continue_}


def converse(options: Options, *, resume_latest: bool = False) -> int:
    if options.has("--json"):
        raise CommandLineError('--json needs a task, as in: bosun run --json "fix the failing test"')
    opening = options.opening(resume_latest=resume_latest)
    if can_use_the_screen(options):
        from ..tui.start import run_tui

        return run_tui(opening)
    from ...protocol.requests import Open
    from ..plain import run_plain

    return run_plain(Open(**opening))


def can_use_the_screen(options: Options) -> bool:
    is_wanted = not (options.has("--plain") or options.has("--json"))
    return is_wanted and all(map(os.isatty, (0, 1, 2))) and os.environ.get("TERM", "dumb") != "dumb"


def plain_task(words: list[str]) -> str | None:
    """None if one of the words is an option, which typer must then explain."""
    end = words.index("--") if "--" in words else len(words)
    return (
        None
        if any(word.startswith("-") and not word.startswith("- ") for word in words[:end])
        else " ".join(words[:end] + words[end + 1 :])
    )


def _headless(options: Options, task: str, *, resume_latest: bool) -> int:
    task = task_with_piped_input(task, 'continue "go on"' if resume_latest else 'run "fix the failing test"')
    from ...protocol.requests import Open
    from ..headless.run import run_headless

    return run_headless(
        Open(**options.opening(resume_latest=resume_latest)), task, as_json=options.has("--json")
    )
