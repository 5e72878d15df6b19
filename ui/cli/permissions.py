"""`bosun permissions`."""

import os
import sys
from typing import Annotated

import typer

from ...protocol.text import one_line, printable

app = typer.Typer(help="See what the rules and the mode allow.", no_args_is_help=True)


@app.command()
def explain(
    context: typer.Context, command: Annotated[list[str], typer.Argument(show_default=False)]
) -> None:
    """Print the verdict on a command or a URL, and the reason for each part. Nothing is run."""
    import trio

    from ...protocol.requests import Open
    from ...supervisor.admin.dry_run import explain

    found = trio.run(explain, " ".join(command), Open(**context.obj.opening()), dict(os.environ))
    verdict = found.verdict
    for warning in found.warnings:
        print(f"! {printable(warning)}", file=sys.stderr)
    if context.obj.has("--json"):
        from ..headless.json_lines import json_line

        parts = [
            {"part": f.subject, "verdict": f.level.name.lower(), "reason": f.reason} for f in verdict.findings
        ]
        fields = {
            "verdict": verdict.level.name.lower(),
            "outside_sandbox": verdict.leaves_sandbox,
            "parts": parts,
        }
        print(json_line({"type": "verdict", **fields}), end="")
        return
    where = "outside the sandbox" if verdict.leaves_sandbox else f"sandbox: {found.sandbox or 'off'}"
    print(f"{verdict.level.name.lower()} (mode: {found.mode}, {where})\n")
    for finding in verdict.findings:
        print(
            f"  {finding.level.name.lower():<7}  {one_line(finding.subject)}\n           "
            f"{one_line(finding.reason)}"
        )
    if verdict.grants:
        print(f'\nAnswering "always" would allow: {one_line(", ".join(verdict.grants))}')
