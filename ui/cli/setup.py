"""The subcommands that set a model up and check it. Their work is in `ui.setup`, which is slow to load."""

from typing import Annotated

import typer

from .tasks import headless


def init(
    context: typer.Context,
    agents_md: Annotated[
        bool, typer.Option("--agents-md", help="Instead, write this project's AGENTS.md.")
    ] = False,
) -> int:
    """Choose a provider and a model, and check that it answers."""
    if agents_md:
        return headless(context.obj, "/init agents-md")
    from .. import setup
    from .context import run

    return run(setup.init, context.obj.opening())


def login(context: typer.Context) -> int:
    """Try a key, typed unseen or piped in, and save it. --provider and --base-url say whose it is."""
    from .. import setup
    from .context import run

    return run(setup.login, context.obj.opening())


def providers(context: typer.Context) -> int:
    """List the providers, and which of them are ready."""
    from .. import setup
    from .context import run

    return run(setup.providers, context.obj.opening(), as_json=context.obj.has("--json"))


def doctor(context: typer.Context) -> int:
    """Check the settings, the model, the sandbox and the programs. Exits with 1 if a check fails."""
    from .. import setup
    from .context import run

    return run(setup.doctor, context.obj.opening(), as_json=context.obj.has("--json"))
