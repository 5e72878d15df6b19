"""Text files: binary detection, lossless decoding, and line ends.

Only a line feed ends a line. `str.splitlines` also splits at form feeds and more, and its line
numbers would disagree with those of git, grep and compilers.
"""

import codecs
import re

from ..runtime import JobError

BOM = "\ufeff"
SNIFF_BYTES = 8192

_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_ASCII_AS_UTF16 = re.compile(rb"(?:[\t-~]\0){8}|(?:\0[\t-~]){8}")


def is_binary(data: bytes) -> bool:
    return b"\0" in data[:SNIFF_BYTES]


def wide_encoding(head: bytes) -> str | None:
    """The encoding to suggest for text that would otherwise be called binary."""
    if head.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return "UTF-32"
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "UTF-16"
    if _ASCII_AS_UTF16.match(head):
        return "UTF-16-LE" if head[0] else "UTF-16-BE"
    return None


def require_text(head: bytes, name: str) -> None:
    if encoding := wide_encoding(head):
        raise JobError(
            f'{name} is {encoding} text, not UTF-8. Give encoding="{encoding}" to read_file and edit_file.'
        )
    if is_binary(head):
        raise JobError(
            f"{name} is a binary file. Inspect it with a command such as `file` or `od -c`; "
            "if it is text after all, give its `encoding`."
        )


def decode(data: bytes) -> str:
    """Losslessly: `encode` gives back even the bytes that are not UTF-8."""
    return data.decode(errors="surrogateescape")


def encode(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def clip(text: str, max_bytes: int) -> str:
    """At most `max_bytes` of valid UTF-8."""
    valid = encode(text[: max(max_bytes, 0)]).decode(errors="replace")
    return valid.encode()[:max_bytes].decode(errors="ignore")


def split_lines(text: str) -> list[str]:
    """The lines, with their ends."""
    return _LINE.findall(text)


def without_end(line: str) -> str:
    return line[:-2] if line.endswith("\r\n") else line.removesuffix("\n")


def line_end_at(text: str, offset: int) -> str:
    """How the line at `offset` ends or, if it does not, the line before it."""
    feed = text.find("\n", offset)
    if feed < 0:
        feed = text.rfind("\n")
    return "\r\n" if feed > 0 and text[feed - 1] == "\r" else "\n"


def in_style_of(original: str, content: str) -> str:
    """`content` with the original's BOM and CRLF line ends, which reading hides from the model."""
    if original.count("\r\n") * 2 > original.count("\n"):
        content = content.replace("\r\n", "\n").replace("\n", "\r\n")
    return BOM + content.removeprefix(BOM) if original.startswith(BOM) else content
