"""Converting text in an encoding that the model has named. None is ever guessed."""

import codecs

from ..runtime import JobError

ADVICE = "Give its encoding, such as cp1252 or shift_jis, as `encoding` to read_file and edit_file."

_BIG_ENDIAN_BOMS = {"utf-16": codecs.BOM_UTF16_BE, "utf-32": codecs.BOM_UTF32_BE}


def is_utf8(data: bytes) -> bool:
    try:
        data.decode()
    except UnicodeDecodeError:
        return False
    return True


def codec_for(encoding: str, data: bytes) -> str:
    """The codec's standard name, in the form that neither adds nor removes a BOM."""
    try:
        "a".encode(encoding)  # Unlike `lookup`, this refuses codecs that are not for text, such as base64.
    except (LookupError, ValueError):
        raise JobError(
            f"{encoding!r} is not a text encoding. Use a name such as cp1252, shift_jis or utf-16."
        ) from None
    codec = codecs.lookup(encoding).name.removesuffix("-sig")
    if bom := _BIG_ENDIAN_BOMS.get(codec):
        return f"{codec}-{'be' if data.startswith(bom) else 'le'}"
    return codec


def to_utf8(data: bytes, codec: str | None, name: str) -> bytes:
    if codec in (None, "utf-8"):
        return data
    try:
        return data.decode(codec).encode()
    except UnicodeError as error:
        raise JobError(f"{name} is not {codec} text ({error}). Give another encoding.") from None


def from_utf8(data: bytes, codec: str | None, name: str) -> bytes:
    if codec in (None, "utf-8"):
        return data
    try:
        return data.decode().encode(codec)
    except UnicodeError as error:
        raise JobError(
            f"The new text of {name} cannot be written as {codec} ({error}). "
            "Use other characters, or an escape that the file's format allows."
        ) from None
