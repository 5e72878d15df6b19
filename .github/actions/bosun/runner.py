"""Talking to the runner. Outside text goes through these, so it never becomes a workflow command."""

import contextlib
import os
import re
import secrets
import sys
from collections.abc import Iterator
from typing import NoReturn

_IN_MESSAGES = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_IN_PROPERTIES = _IN_MESSAGES | str.maketrans({":": "%3A", ",": "%2C"})


def given(name: str) -> str:
    return os.environ.get(f"INPUT_{name.upper().replace('-', '_')}", "").strip()


def annotate(level: str, message: str, **properties: object) -> None:
    listed = ",".join(
        f"{key}={str(value).translate(_IN_PROPERTIES)}" for key, value in properties.items() if value
    )
    print(f"::{level} {listed}::{message.translate(_IN_MESSAGES)}", flush=True)


def fail(message: str) -> NoReturn:
    annotate("error", message, title="bosun")
    sys.exit(1)


def set_outputs(outputs: dict[str, object]) -> None:
    with open(os.environ["GITHUB_OUTPUT"], "a", encoding="utf-8") as file:
        for name, value in outputs.items():
            end = secrets.token_hex(16)
            file.write(f"{name}<<{end}\n{value}\n{end}\n")


@contextlib.contextmanager
def commands_off() -> Iterator[None]:
    token = secrets.token_hex(16)
    print(f"::stop-commands::{token}", flush=True)
    try:
        yield
    finally:
        print(f"\n::{token}::", flush=True)


def literal(text: str) -> str:
    """For Markdown: no link, picture, HTML, mention or reference comes of it."""
    escaped = re.sub(r"[!-/:-@\[-`{-~]", r"\\\g<0>", text)
    return re.sub(r"(?<=[@#])|(?<=\\:)(?=\\/)|(?<=www)(?=\\\.)", "\u200b", escaped).replace("\n", "  \n")
