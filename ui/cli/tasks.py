"""The subcommands that give the agent a task. Their docstrings are their help."""

import os
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from .errors import CommandLineError
from .options import NEEDS_A_TASK, Options
from .piped import read_piped, say_if_piped

if TYPE_CHECKING:
    from ...protocol.requests import Open, Prompt
    from ..transport.link import Link


def run(options: Options, *words: str) -> int:
    """Carry out a task and print the answer. Piped input is added to the task."""
    return headless(options, " ".join(words), 'run "fix the failing test"')


def plan(options: Options, *words: str) -> int:
    """Propose a plan for a task, and carry it out once you approve (or with --yes)."""
    task = " ".join(words)
    if _wants_a_conversation(options, task):
        return run_interactive(options, mode="plan", approves_plans=options.has("--yes"))
    can_wait = options.has("--yes") or options.has("--background")
    if not can_wait and (options.has("--json") or not can_ask()):
        raise CommandLineError(
            "nobody can approve a plan here. Add --yes to build it unseen, or use a terminal."
        )
    return headless(options, task, 'plan "add a cache"', mode="plan", approves_plans=options.has("--yes"))


def brainstorm(options: Options, *words: str) -> int:
    """Discuss a question. The agent can read files, but changes nothing."""
    task = " ".join(words)
    if _wants_a_conversation(options, task):
        return run_interactive(options, mode="brainstorm")
    return headless(options, task, 'brainstorm "where is time lost?"', mode="brainstorm")


def pa(options: Options, *words: str) -> int:
    """Talk to the personal assistant, which has notes, the web and the servers in pa_servers."""
    task = " ".join(words)
    if _wants_a_conversation(options, task):
        return run_interactive(options, agent="pa")
    return headless(options, task, 'pa "what is on today?"', agent="pa")


def continue_(options: Options, *words: str) -> int:
    """Reopen this folder's latest session, or give it one more task (also: -c)."""
    task = " ".join(words)
    if _wants_a_conversation(options, task):
        return run_interactive(options, resume_latest=True)
    return headless(options, task, 'continue "go on"', resume_latest=True, mode="build")


def resume(options: Options, session_id: str = "", *words: str) -> int:
    """Reopen the session ID, or give it one more task: resume [ID] [TASK]. Without an ID, pick one."""
    task = " ".join(words)
    if _wants_a_conversation(options, task):
        return run_interactive(options, resume_id=session_id or None, picks_session=not session_id)
    if not session_id:
        raise CommandLineError(
            "name the session, as in: bosun resume <id> <task>. `bosun sessions` lists them."
        )
    return headless(options, task, f'resume {session_id} "go on"', resume_id=session_id, mode="build")


TASK_COMMANDS: dict[str, Callable[..., int]] = {
    "run": run,
    "plan": plan,
    "brainstorm": brainstorm,
    "pa": pa,
    "continue": continue_,
    "resume": resume,
}


def run_interactive(options: Options, **fields: Any) -> int:
    if options.has("--json"):
        raise CommandLineError('--json needs a task, as in: bosun run --json "fix the failing test"')
    if options.has("--attempts"):
        raise CommandLineError(NEEDS_A_TASK)
    options.require_none_for_a_task()
    return converse(options, options.open_fields(**fields), goal=_goal(options))


def converse(
    options: Options, opening: dict[str, Any], *, goal: str = "", attachment: "Link | None" = None
) -> int:
    """In a session of its own, or in the one that it is attached to."""
    if can_use_the_screen(options):
        from ..tui.start import run_tui

        code = run_tui(opening, goal=goal, attachment=attachment)
    else:
        from ...protocol.requests import Open
        from ..plain import run_plain

        code = run_plain(
            Open(**opening),
            goal=goal,
            attachment=attachment,
            has_legacy_codes=_is_switched_on(options, "--legacy-exit-codes"),
        )
    if code == 0 and os.isatty(0):
        from ..update.auto_update import update_if_due

        update_if_due()
    return code


def can_use_the_screen(options: Options) -> bool:
    is_wanted = not (options.has("--plain") or options.has("--json"))
    return is_wanted and all(map(os.isatty, (0, 1, 2))) and os.environ.get("TERM", "dumb") != "dumb"


def plain_task(words: list[str]) -> list[str] | None:
    """None if one of the words is an option, which typer must then explain."""
    end = words.index("--") if "--" in words else len(words)
    return (
        None
        if any(word.startswith("-") and not word.startswith("- ") for word in words[:end])
        else words[:end] + words[end + 1 :]
    )


def can_ask() -> bool:
    from ..console.keyboard import Keyboard

    return Keyboard.is_there()


def headless(options: Options, task: str, example: str = "", **fields: Any) -> int:
    """With an example of how to give a task, piped input is read too."""
    goal = _goal(options)
    task = task.strip() or goal
    if not example:
        say_if_piped()
    piped = read_piped(may_be_unused=bool(task)) if example else ""
    if not task and not piped:
        raise CommandLineError(f"there is no task. Give one, as in: bosun {example}")
    from ...protocol.requests import Open, Prompt

    opening = Open(**options.open_fields(**fields))
    if counts := options.values("--attempts"):
        task = f"/attempts {counts[-1]} {task}"
    prompt = Prompt(
        task, piped=piped, output_schema=_output_schema(options), goal=goal, is_literal=bool(goal)
    )
    if options.has("--background"):
        return _in_the_background(opening, prompt, as_json=options.has("--json"))
    from ..headless.run import run_headless

    return run_headless(
        opening,
        prompt,
        as_json=options.has("--json"),
        has_legacy_codes=_is_switched_on(options, "--legacy-exit-codes"),
        keeps_background=options.has("--keep-background") or _is_switched_on(options, "--disposable"),
    )


def _in_the_background(opening: "Open", prompt: "Prompt", *, as_json: bool) -> int:
    import msgspec

    from ...protocol.system.keys import take_environment
    from ...protocol.text import printable
    from ..background import start_detached

    def warn(message: str) -> None:
        print(f"! {printable(message)}", file=sys.stderr)

    if not prompt.text.startswith("/"):  # As in any task from a script, a leading ! runs nothing.
        prompt = msgspec.structs.replace(prompt, is_literal=True)
    session = start_detached(opening, prompt, take_environment(), warn)
    if as_json:
        from ..headless.json_lines import json_line

        print(json_line(msgspec.to_builtins(session)), end="", flush=True)
    else:
        print(session.session_id, flush=True)
        print(session.words_on_detaching, file=sys.stderr)
    return 0


def _goal(options: Options) -> str:
    if not (conditions := options.values("--goal")):
        return ""
    from ...protocol.requests import goal_fault

    if len(conditions) > 1:
        raise CommandLineError('there can be one --goal. Join the conditions with "and".')
    if fault := goal_fault(conditions[0]):
        raise CommandLineError(fault)
    return conditions[0].strip()


def _output_schema(options: Options) -> str:
    if not (names := options.values("--output-schema")):
        return ""
    from ...supervisor.admin.output_schema import read_schema

    try:
        return read_schema(names[-1])
    except OSError as error:
        raise CommandLineError(f"--output-schema needs a file: {names[-1]}: {error.strerror}.") from None


def _is_switched_on(options: Options, flag: str) -> bool:
    variable = "BOSUN" + flag[1:].replace("-", "_").upper()
    return options.has(flag) or os.environ.get(variable, "").lower() in ("1", "true")


def _wants_a_conversation(options: Options, task: str) -> bool:
    return not task.strip() and os.isatty(0) and not options.has("--json")
