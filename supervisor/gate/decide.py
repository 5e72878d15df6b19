"""The gate: a pure function from effects and mode to a verdict."""

from ..settings.schema import Permission
from .effects import Effects


def refusal(effects: Effects, permission: Permission) -> str | None:
    if effects.only_reads or permission == "auto":
        return None
    if permission == "readonly":
        return "This session is read-only."
    return "This needs approval, and nobody is here to give it. The user can pass --permission-mode auto."
