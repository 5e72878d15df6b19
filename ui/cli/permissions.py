"""The subcommand `permissions`, which explains the verdict on a command."""

import os
import sys
from typing import Annotated

import typer

from ...protocol.text import one_line, printable

app = typer.Typer(help="Check what your permission rules and mode allow.", no_args_is_help=True)


@app.command()
def explain(
    context: typer.Context, command: Annotated[list[str], typer.Argument(show_default=False)]
) -> None:
    """Show whether a command or URL would be allowed, and why. Nothing is run."""
    import trio

    from ...protocol.requests import Open
    from ...supervisor.admin.dry_run import explain

    found = trio.run(explain, " ".join(command), Open(**context.obj.open_fields()), dict(os.environ))
    for warning in found.warnings:
        print(f"! {printable(warning)}", file=sys.stderr)
    if context.obj.has("--json"):
        from ..headless.json_lines import json_line

        fields = {"verdict": found.verdict, "outside_sandbox": found.leaves_sandbox, "parts": found.parts}
        print(json_line({"type": "verdict", **fields}), end="")
        return
    where = "outside the sandbox" if found.leaves_sandbox else f"sandbox: {found.sandbox or 'off'}"
    print(f"{found.verdict} (mode: {found.mode}, {where})\n")
    for one in found.parts:
        print(f"  {one.verdict:<7}  {one_line(one.part)}\n           {one_line(one.reason)}")
    if found.grants:
        print(f'\nAnswering "always" would allow: {one_line(", ".join(found.grants))}')
