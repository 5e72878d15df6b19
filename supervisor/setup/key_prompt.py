"""The prompt for an API key, and the checks that refuse an answer before it is sent anywhere."""

import re

import msgspec

from ..errors import UserError
from ..providers.base import Endpoint
from ..providers.endpoints import insecure_url_message, is_at_vendor
from ..providers.http import can_carry_key
from ..settings.presets import PRESETS
from .dialog import Dialog, DismissedError

MAX_KEY_CHARS = 4096
_NAMES = {*PRESETS, *(preset.label.lower() for preset in PRESETS.values())}
_COMMAND = re.compile(r"/[a-z-]{1,16}( .*)?")


async def ask_for_key(endpoint: Endpoint, dialog: Dialog, *, may_be_none: bool = False) -> Endpoint:
    require_no_key_command(endpoint)
    if not can_carry_key(endpoint.base_url):
        raise UserError(insecure_url_message(endpoint.base_url))
    title = f"Key for {PRESETS[endpoint.provider].label if is_at_vendor(endpoint) else endpoint.server}"
    body = "It is saved once it has been accepted."
    if may_be_none:
        body += " Press Enter if it needs none."
    while True:
        answer = await dialog.secret(title, body)
        if _COMMAND.fullmatch(answer):
            raise DismissedError
        if not answer and may_be_none:
            return msgspec.structs.replace(endpoint, key=None)
        if not (body := why_not_a_key(answer)):
            return msgspec.structs.replace(endpoint, key=answer, is_token=False)


def require_no_key_command(endpoint: Endpoint) -> None:
    if endpoint.key_command:
        raise UserError(
            f"The key for {endpoint.server} comes from {endpoint.key_command.name}, so a typed one would not "
            "be used. Mend that command, or sign in where it gets its key."
        )


def why_not_a_key(answer: str) -> str:
    """The answer is never quoted: it may be a key with a slip in it, or a password."""
    faults = {
        "it is empty": not answer,
        f"it has more than {MAX_KEY_CHARS:,} characters": len(answer) > MAX_KEY_CHARS,
        "it has spaces or line breaks": len(answer.split()) > 1,
        "it has characters that no key has": not (answer.isascii() and answer.isprintable()),
        "it starts with /": answer.startswith("/"),
        "it has only digits": answer.isdecimal(),
        "it is the name of a provider": answer.lower() in _NAMES,
    }
    fault = next((fault for fault, holds in faults.items() if holds), None)
    return f"That is not a key, and was not sent: {fault}. Copy the key again." if fault else ""
