import typer


class UsageError(typer.TyperException):
    exit_code = 2
