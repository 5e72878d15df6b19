"""The table of subcommands, and their help. Each imports what it needs when it runs."""

import difflib
from collections.abc import Callable
from typing import Annotated, Any

import typer
import typer.core
import typer.main

from ...protocol import PRIVACY
from . import (
    changes,
    extensions,
    live,
    maintenance,
    permissions,
    secrets,
    sessions,
    setup,
    teams,
    trust,
    worktrees,
)
from .errors import CommandLineError
from .options import OPTIONS, Options
from .tasks import TASK_COMMANDS, can_use_the_screen

_ABOUT = """A terminal coding agent. With no command, it opens a session in this folder.

Options may come before or after the command; all after -- is task text. In a session, /help lists the slash
commands and the keys."""
_ENVIRONMENT = [
    ("BOSUN_HOME", "The folder for settings and sessions. By default, ~/.bosun."),
    ("BOSUN_<SETTING>", "A setting, as in BOSUN_MODEL. `bosun schema` describes them all."),
    ("<PROVIDER>_API_KEY", "An API key, such as ANTHROPIC_API_KEY. Hugging Face's is HF_TOKEN."),
]
_EXIT_CODES = (
    "Exit codes: 0 done, 1 failed, 2 wrong usage, 3 permission refused, 4 a hook blocked, 5 budget spent, "
    "6 step limit, 7 checks fail, 8 verification or a goal failed, 9 a review has a blocking finding, "
    "10 an update is available."
)


def demo(context: typer.Context) -> int:
    """Watch bosun fix a failing test. Needs no model and no API key."""
    from ..demo.run import run_demo

    return run_demo(as_json=context.obj.has("--json"), on_screen=can_use_the_screen(context.obj))


class _WithSharedOptions:
    def format_epilog(self, ctx: Any, formatter: Any) -> None:
        with formatter.section("Options of every command"):
            formatter.write_dl([(f"{option.flag} {option.metavar or ''}", option.help) for option in OPTIONS])


class _Root(_WithSharedOptions, typer.core.TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        """With their subcommands and flags, and no sentence cut short."""
        rows: list[tuple[str, str]] = []
        for name, command in self.commands.items():
            inner = "|".join(getattr(command, "commands", ()))
            summary = " ".join((command.help or "").partition("\n\n")[0].split())
            flags = ", ".join(_own_flags(command))
            rows.append((f"{name} {inner}".strip(), f"{summary} Takes {flags}." if flags else summary))
        with formatter.section("Commands"):
            formatter.write_dl(rows, col_max=24)

    def format_epilog(self, ctx: Any, formatter: Any) -> None:
        super().format_epilog(ctx, formatter)
        with formatter.section("Environment"):
            formatter.write_dl(_ENVIRONMENT)
        formatter.write("\n")
        formatter.write_text(f"{_EXIT_CODES}\n\n{PRIVACY}")


class _Task(_WithSharedOptions, typer.core.TyperCommand):
    pass


def build_app() -> typer.Typer:
    app = typer.Typer(
        cls=_Root,
        help=_ABOUT,
        add_completion=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    for name, start in TASK_COMMANDS.items():
        app.command(name, cls=_Task, help=start.__doc__)(_taking_words(start))
    for command in (changes.review, changes.undo, changes.redo, changes.checkpoints, worktrees.land):
        app.command()(command)
    for command in (live.ps, live.dash, live.attach, live.send, live.wait, live.stop):
        app.command()(command)
    app.add_typer(sessions.app, name="sessions")
    app.add_typer(teams.app, name="team")
    app.add_typer(worktrees.app, name="worktrees")
    for command in (setup.init, setup.login, setup.providers, setup.doctor, demo):
        app.command()(command)
    app.add_typer(permissions.app, name="permissions")
    app.command()(trust.trust)
    app.add_typer(secrets.app, name="secrets")
    app.command(context_settings={"allow_interspersed_args": False})(extensions.mcp)
    app.command("import")(extensions.import_)
    for command in (maintenance.acp, maintenance.update, maintenance.completion, maintenance.schema):
        app.command()(command)
    return app


def run_subcommand(options: Options, words: list[str]) -> int:
    command = typer.main.get_command(build_app())
    try:
        return command.main(words, "bosun", standalone_mode=False, obj=options) or 0
    except typer.Abort:
        return 130
    except typer.TyperException as error:
        raise CommandLineError(_explain(error)) from None


def _own_flags(command: Any) -> list[str]:
    family = [command, *getattr(command, "commands", {}).values()]
    names = (name for one in family for parameter in one.params for name in parameter.opts)
    return list(dict.fromkeys(name for name in names if name.startswith("--")))


def _taking_words(start: Callable[..., int]) -> Callable[..., int]:
    def command(
        context: typer.Context, task: Annotated[list[str] | None, typer.Argument(hidden=True)] = None
    ) -> int:
        return start(context.obj, *(task or ()))

    return command


def _explain(error: typer.TyperException) -> str:
    if hasattr(error, "possibilities") and (unknown := getattr(error, "option_name", None)):
        own = getattr(error, "possibilities", None) or ()
        close = difflib.get_close_matches(unknown, [*(option.flag for option in OPTIONS), *own], n=1)
        hint = f"Did you mean {close[0]}?" if close else "See bosun --help."
        return f"there is no option {unknown}. {hint} Task text that starts with - goes after --."
    return f"{error.format_message()} See bosun --help."
