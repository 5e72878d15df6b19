"""The backslash escapes of `$'...'` and of backquotes."""

import re

_LETTERS = dict(zip("abeEfnrtv\\'\"?", "\a\b\x1b\x1b\f\n\r\t\v\\'\"?", strict=True))
_ESCAPE = re.compile(r"\\(?:([0-7]{1,3})|(x[0-9a-fA-F]{1,2}|u[0-9a-fA-F]{1,4}|U[0-9a-fA-F]{1,8})|(.))", re.S)


def decode_ansi_c(body: str) -> str | None:
    """None if it has an escape whose meaning depends on the locale or on the version of bash."""
    decoded = _ESCAPE.sub(_character, body)
    return None if "\0" in decoded else decoded


def _character(escape: re.Match[str]) -> str:
    octal, hexadecimal, letter = escape.groups()
    if letter:
        return _LETTERS.get(letter, "\0")
    code = int(octal, 8) if octal else int(hexadecimal[1:], 16)
    return chr(code) if code < 128 else "\0"


def decode_backquoted(body: str, in_double_quotes: bool) -> str:
    escapable = '$`\\"' if in_double_quotes else "$`\\"
    return re.sub(r"\\(.)", lambda escape: escape[1] if escape[1] in escapable else escape[0], body)
