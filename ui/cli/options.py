"""The options that every subcommand shares."""

import os
from dataclasses import dataclass
from typing import Annotated, Any

import typer

from ...protocol import __version__
from ...protocol.requests import Open


@dataclass(frozen=True)
class Options:
    overrides: dict[str, Any]
    as_json: bool

    def opening(self, **fields: Any) -> Open:
        return Open(os.getcwdb(), self.overrides, **fields)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"bosun {__version__}")
        raise typer.Exit


def _option(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text, show_default=False)


def read_options(
    context: typer.Context,
    provider: Annotated[str | None, _option("ID", "The provider for this run.")] = None,
    model: Annotated[str | None, _option("NAME", "The model for this run.")] = None,
    base_url: Annotated[str | None, _option("URL", "Where the model is served.")] = None,
    context_tokens: Annotated[int | None, _option("N", "The size of the model's window.")] = None,
    permission_mode: Annotated[str | None, _option("MODE", "ask, auto or readonly.")] = None,
    max_steps: Annotated[int | None, _option("N", "The most model requests in one turn.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print events as JSON, one per line.")] = False,
    _: Annotated[
        bool,
        typer.Option("--version", "-V", help="Print the version.", callback=_print_version, is_eager=True),
    ] = False,
) -> None:
    """A terminal coding agent. Options may come before or after the command; all after -- is task text."""
    given = {
        "provider": provider,
        "model": model,
        "base_url": base_url,
        "context_tokens": context_tokens,
        "permission": permission_mode,
        "max_steps": max_steps,
    }
    context.obj = Options({key: value for key, value in given.items() if value is not None}, as_json)
