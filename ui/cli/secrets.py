"""`bosun secrets`."""

import getpass
import os
import sys

import typer

from ...supervisor.secrets.store import MAX_SECRET_BYTES, SecretStore, check_name
from ...supervisor.settings.layers import home_folder

app = typer.Typer(help="Keep values that commands can use and the model never sees.", no_args_is_help=True)


@app.command("list")
def list_() -> None:
    """Print the names of the stored secrets."""
    names = _store().names()
    print("\n".join(names) or "No secrets are stored.", file=sys.stdout if names else sys.stderr)


@app.command("set")
def set_(name: str) -> None:
    """Store a secret. Its value is typed unseen or piped in, and so stays out of the shell's history."""
    check_name(name)
    if sys.stdin.isatty():
        value = os.fsencode(getpass.getpass(f"Value of {name}: "))
    else:
        value = sys.stdin.buffer.read(MAX_SECRET_BYTES + 1)
    _store().set(name, value)
    print(f"Saved {name}.", file=sys.stderr)


@app.command()
def rm(name: str) -> None:
    """Delete a secret."""
    _store().remove(name)
    print(f"Deleted {name}.", file=sys.stderr)


def _store() -> SecretStore:
    return SecretStore(home_folder(os.environ))
