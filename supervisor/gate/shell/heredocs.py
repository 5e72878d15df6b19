"""Reads the body of a here-document."""

from .limits import UnreadableError
from .tree import Redirect, Text, Word
from .words import WordReader


def read_body(reader: WordReader, redirect: Redirect, in_substitution: bool) -> Word:
    written, delimiter = redirect.target.source, redirect.target.literal
    if delimiter is None or "\n" in written or written.startswith(("-", "$")):
        raise UnreadableError("a here-document has an unusual delimiter")
    is_quoted = written != delimiter
    lines: list[str] = []
    while reader.peek():
        line = _line(reader, joins=not is_quoted)
        if redirect.operator == "<<-":
            line = line.lstrip("\t")
        if in_substitution and line.startswith(delimiter) and ")" in line[len(delimiter) :]:
            if not line.startswith(delimiter + ")"):  # Versions of bash differ on whether the body goes on.
                raise UnreadableError("it is unclear where a here-document ends")
            reader.at -= len(line) - len(delimiter)
            break
        reader.accept("\n")
        if line == delimiter:
            break
        lines.append(line + "\n")
    body = "".join(lines)
    return Word(written, (Text(body, quoted=True),) if is_quoted else reader.document(body))


def _line(reader: WordReader, joins: bool) -> str:
    stretches = [reader.take_line()]
    while joins and _ends_in_an_escape(stretches[-1]) and reader.accept("\n"):
        stretches[-1:] = stretches[-1][:-1], reader.take_line()
    return "".join(stretches)


def _ends_in_an_escape(line: str) -> bool:
    return (len(line) - len(line.rstrip("\\"))) % 2 == 1
