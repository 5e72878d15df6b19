"""The subcommand `secrets`: list, set and rm."""

import getpass
import os
import sys

import typer

app = typer.Typer(help="Keep values that commands can use and the model never sees.", no_args_is_help=True)


@app.command("list")
def list_() -> None:
    """Print the names of the stored secrets."""
    from ...supervisor.admin.secrets import secret_names

    names = secret_names(os.environ)
    print("\n".join(names) or "No secrets are stored.", file=sys.stdout if names else sys.stderr)


@app.command("set")
def set_(name: str) -> None:
    """Store a secret. Its value is typed unseen or piped in, and so stays out of the shell's history."""
    from ...supervisor.admin.secrets import save_secret

    def read(limit: int) -> bytes:
        if sys.stdin.isatty():
            return os.fsencode(getpass.getpass(f"Value of {name}: "))
        return sys.stdin.buffer.read(limit)

    save_secret(os.environ, name, read)
    print(f"Saved {name}.", file=sys.stderr)


@app.command()
def rm(name: str) -> None:
    """Delete a secret."""
    from ...supervisor.admin.secrets import delete_secret

    delete_secret(os.environ, name)
    print(f"Deleted {name}.", file=sys.stderr)
