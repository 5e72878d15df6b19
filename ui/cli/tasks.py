"""The subcommands that give the agent a task. Their docstrings are their help."""

from collections.abc import Callable

from .options import Options
from .piped import task_with_piped_input


def run(options: Options, task: str) -> int:
    """Carry out a task and print the answer. Piped input is added to the task."""
    return _headless(options, task, resume_latest=False)


def continue_(options: Options, task: str) -> int:
    """Go on with this folder's latest session (also: -c)."""
    return _headless(options, task, resume_latest=True)


TASK_COMMANDS: dict[str, Callable[[Options, str], int]] = {"run": run, "continue": continue_}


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
