"""ACP's authentication, which for bosun is its set-up in a terminal."""

from acp import schema

from ...protocol.system.python import python_module

SET_UP = "set-up"

_NAME = "Set up bosun"


def auth_methods(editor: schema.ClientCapabilities) -> list[schema.TerminalAuthMethod]:
    """Some editors add the arguments to `bosun acp`, and others put them in its place. Both forms work.

    Before the protocol had this kind of method, editors and the registry announced it in `_meta`.
    """
    if not ((editor.auth and editor.auth.terminal) or (editor.field_meta or {}).get("terminal-auth")):
        return []
    program, *arguments = python_module("bosun.ui.cli")
    method = schema.TerminalAuthMethod(
        id=SET_UP,
        name=_NAME,
        description="Choose a provider and a model, and enter a key",
        args=["init"],
        field_meta={"terminal-auth": {"command": program, "args": [*arguments, "init"], "label": _NAME}},
    )
    return [method]
