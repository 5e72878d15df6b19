"""The subcommands that set a model up and check it. Their work is in `ui.setup`, which is slow to load."""

import typer


def init(context: typer.Context) -> int:
    """Choose a provider and a model, and check that it answers."""
    from .. import setup

    return setup.run(setup.init, context.obj.opening())


def login(context: typer.Context) -> int:
    """Try a key, typed unseen or piped in, and save it. --provider and --base-url say whose it is."""
    from .. import setup

    return setup.run(setup.login, context.obj.opening())


def providers(context: typer.Context) -> int:
    """List the providers, and which of them are ready."""
    from .. import setup

    return setup.run(setup.providers, context.obj.opening(), as_json=context.obj.has("--json"))


def doctor(context: typer.Context) -> int:
    """Check the settings, the model, the sandbox and the programs. Exits with 1 if a check fails."""
    from .. import setup

    return setup.run(setup.doctor, context.obj.opening(), as_json=context.obj.has("--json"))
