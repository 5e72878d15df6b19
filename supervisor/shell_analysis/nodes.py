"""The syntax tree of a command: statements, made of words, made of pieces."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import msgspec


class TextPiece(msgspec.Struct, frozen=True):
    text: str
    quoted: bool


class Variable(msgspec.Struct, frozen=True):
    name: str
    quoted: bool


class Substitution(msgspec.Struct, frozen=True):
    body: Statement
    is_file: bool = False  # `<(...)` and `>(...)` stand for a path, not for the output.


class Computed(msgspec.Struct, frozen=True):
    """Something whose value is not worked out: `${name%.py}`, arithmetic, an array."""

    inner: tuple[Piece, ...]
    evaluates: bool  # It treats values as arithmetic or as names, and a subscript in those can run a command.


Piece = TextPiece | Variable | Substitution | Computed


class Word(msgspec.Struct, frozen=True):
    source: str
    pieces: tuple[Piece, ...]

    @property
    def literal(self) -> str | None:
        """The word without its quotes, if there is nothing else to it."""
        if len(self.pieces) == 1 and isinstance(self.pieces[0], TextPiece):
            return self.pieces[0].text
        texts = [piece.text for piece in self.pieces if isinstance(piece, TextPiece)]
        return "".join(texts) if len(texts) == len(self.pieces) else None


class Redirect(msgspec.Struct):
    descriptor: str
    operator: str
    target: Word  # A here-document's body takes the place of its delimiter once the line has ended.


class SimpleCommand(msgspec.Struct, frozen=True):
    words: list[Word]
    redirects: list[Redirect]


class Block(msgspec.Struct, frozen=True):
    statements: tuple[Statement, ...] = ()


class Chain(msgspec.Struct, frozen=True):
    first: Statement
    rest: tuple[tuple[str, Statement], ...]  # Each with the `&&` or `||` before it.


class Pipeline(msgspec.Struct, frozen=True):
    stages: tuple[Statement, ...]


class Subshell(msgspec.Struct, frozen=True):
    body: Statement
    in_background: bool = False


class Negated(msgspec.Struct, frozen=True):
    body: Statement


class If(msgspec.Struct, frozen=True):
    branches: tuple[tuple[Statement, Statement], ...]  # Conditions and their bodies.
    otherwise: Statement


class Case(msgspec.Struct, frozen=True):
    words: tuple[Word, ...]  # The subject, then every pattern.
    bodies: tuple[Statement, ...]


class For(msgspec.Struct, frozen=True):
    variable: Word  # Or the `((...))` of a counting loop.
    values: tuple[Word, ...]
    body: Statement


class While(msgspec.Struct, frozen=True):
    body: Statement  # The condition too, since that is repeated as well.


class Function(msgspec.Struct, frozen=True):
    name: str
    body: Statement


class RedirectedStatement(msgspec.Struct, frozen=True):
    body: Statement
    redirects: SimpleCommand


Statement = (
    SimpleCommand
    | Block
    | Chain
    | Pipeline
    | Subshell
    | Negated
    | If
    | Case
    | For
    | While
    | Function
    | RedirectedStatement
)


def flatten(pieces: Iterable[Piece]) -> Iterator[Piece]:
    for piece in pieces:
        yield piece
        if isinstance(piece, Computed):
            yield from flatten(piece.inner)
