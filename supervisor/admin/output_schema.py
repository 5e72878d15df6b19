"""Validate the JSON Schema of a structured answer, before a session is opened for it."""

from ..agent.structured_output import MAX_SCHEMA_BYTES, OutputSchema


def validate_schema(content: bytes) -> str:
    """Gives it as compact JSON. Raises `UsageError`."""
    return OutputSchema(content).text


def read_schema(path: str) -> str:
    """The same for a file. Also raises `OSError`."""
    with open(path, "rb") as file:
        content = file.read(MAX_SCHEMA_BYTES + 1)
    return OutputSchema(content.removeprefix(b"\xef\xbb\xbf"), path).text
