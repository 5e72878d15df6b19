"""The table of subcommands. Each imports what it needs when it runs."""

import difflib
import sys
from typing import Any

import typer
import typer.core
import typer.main

from ...protocol.text import printable
from . import tasks
from .arguments import hoist
from .options import read_options


class _Subcommand(typer.core.TyperCommand):
    def format_epilog(self, ctx: Any, formatter: Any) -> None:
        root = ctx.find_root()
        with formatter.section("Options of every command"):
            formatter.write_dl(
                [row for option in root.command.params if (row := option.get_help_record(root))]
            )


def build_app() -> typer.Typer:
    app = typer.Typer(
        add_completion=False,
        no_args_is_help=True,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    app.callback()(read_options)
    for name, function in {"run": tasks.run, "continue": tasks.continue_, "demo": tasks.demo}.items():
        app.command(name, cls=_Subcommand)(function)
    return app


def run_command_line(arguments: list[str]) -> int:
    command = typer.main.get_command(build_app())
    takes_value = {
        name: not getattr(option, "is_flag", False) for option in command.params for name in option.opts
    }
    try:
        return command.main(hoist(arguments, takes_value), "bosun", standalone_mode=False) or 0
    except typer.Abort:
        return 130
    except typer.TyperException as error:
        _complain(_explain(error, list(takes_value)) if arguments else error.format_message())
        return error.exit_code
    except Exception as error:  # The process boundary: no traceback reaches a person.
        from ...supervisor.errors import describe

        _complain(f"bosun: {describe(error)}")
        return 1


def _explain(error: typer.TyperException, shared_options: list[str]) -> str:
    if hasattr(error, "possibilities") and (unknown := getattr(error, "option_name", None)):
        own = getattr(error, "possibilities", None) or ()
        close = difflib.get_close_matches(unknown, [*shared_options, *own], n=1)
        hint = f"Did you mean {close[0]}?" if close else "See bosun --help."
        return f"bosun: there is no option {unknown}. {hint} Task text that starts with - goes after --."
    return f"bosun: {error.format_message()}"


def _complain(message: str) -> None:
    print(printable(message), file=sys.stderr)
