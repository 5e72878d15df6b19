"""The subcommand `secrets`: list, set, rm and allow."""

import getpass
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ...protocol.text import printable

if TYPE_CHECKING:
    from ...supervisor.admin.secrets import ProjectSecrets

app = typer.Typer(help="Store secrets that commands can use and the model never sees.", no_args_is_help=True)

Global = Annotated[bool, typer.Option("--global", help="For all projects, not only this one.")]


@app.command("list")
def list_(context: typer.Context, is_global: Global = False) -> None:
    """Print the names of the secrets that this project can use."""
    names, remarks = _secrets(context).listing(is_global=is_global)
    if names:
        print("\n".join(names), flush=True)
    else:
        print(
            f"No secrets are stored for {'all projects' if is_global else 'this project'}.", file=sys.stderr
        )
    for remark in remarks:
        print(remark, file=sys.stderr)


@app.command("set")
def set_(context: typer.Context, name: str, is_global: Global = False) -> None:
    """Store a secret. Type or pipe in its value, which keeps it out of the shell's history."""

    def read(limit: int) -> bytes:
        if sys.stdin.isatty():
            return os.fsencode(getpass.getpass(f"Value of {name}: "))
        return sys.stdin.buffer.read(limit)

    secrets = _secrets(context)
    secrets.save(name, read, is_global=is_global)
    print(
        f"Saved {name} for {'all projects' if is_global else printable(str(secrets.project))}.",
        file=sys.stderr,
    )


@app.command()
def rm(context: typer.Context, name: str, is_global: Global = False) -> None:
    """Delete a secret."""
    _secrets(context).delete(name, is_global=is_global)
    print(f"Deleted {name}.", file=sys.stderr)


@app.command()
def allow(
    context: typer.Context,
    revoke: Annotated[bool, typer.Option("--revoke", help="Withdraw that permission.")] = False,
) -> None:
    """Let this project use the secrets that an earlier release of bosun stored."""
    if names := _secrets(context).answer_for_unscoped(may_use=not revoke):
        print(f"This project {'cannot' if revoke else 'can'} use {', '.join(names)}.", file=sys.stderr)
    else:
        print("No secrets are left from an earlier release.", file=sys.stderr)


def _secrets(context: typer.Context) -> "ProjectSecrets":
    from ...supervisor.admin.secrets import ProjectSecrets

    secrets = ProjectSecrets(Path(os.fsdecode(context.obj.open_fields()["folder"])), os.environ)
    if secrets.news_of_move:
        print(printable(secrets.news_of_move), file=sys.stderr)
    return secrets
