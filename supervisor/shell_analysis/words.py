"""The word reader: quotes, backslash escapes and expansions."""

import re
import string
from collections.abc import Callable, Container

from .limits import MAX_DEPTH, TOO_DEEP, Budget, UnreadableError
from .nodes import Computed, Piece, Statement, Substitution, TextPiece, Variable, Word


class Cursor:
    """A position in a text."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.at = 0

    def peek(self, count: int = 1) -> str:
        return self.text[self.at : self.at + count]

    def take(self, count: int = 1) -> str:
        taken = self.peek(count)
        self.at += len(taken)
        return taken

    def accept(self, expected: str) -> bool:
        found = self.text.startswith(expected, self.at)
        if found:
            self.at += len(expected)
        return found

    def take_while(self, characters: Container[str]) -> str:
        start = self.at
        while self.at < len(self.text) and self.text[self.at] in characters:
            self.at += 1
        return self.text[start : self.at]

    def take_until(self, characters: Container[str]) -> str:
        start = self.at
        while self.at < len(self.text) and self.text[self.at] not in characters:
            self.at += 1
        return self.text[start : self.at]

    def take_line(self) -> str:
        """Up to the line break, which stays."""
        end = self.text.find("\n", self.at)
        return self.take((len(self.text) if end < 0 else end) - self.at)

    def take_quoted(self, quote: str, escapes: bool = False) -> str:
        """What comes before the closing quote, which is passed over."""
        start = self.at
        while True:
            self.take_until(quote + "\\" if escapes else quote)
            if self.accept(quote):
                return self.text[start : self.at - 1]
            if not self.take(2):
                raise UnreadableError(f"a {quote} is not closed")

    def skip_blanks(self) -> None:
        self.take_while(" \t")
        while self.accept("\\\n"):
            self.take_while(" \t")


# The backslash escapes of `$'...'`.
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


BREAKS = frozenset(" \t\n;&|()<>")
_SPECIAL = BREAKS | frozenset("\\'\"`$[]}")
_NAME = frozenset(string.ascii_letters + string.digits + "_")
_PARAMETERS = frozenset(string.digits + "?$!#@*-")
_NUMERIC = frozenset(string.digits + " +-*/%()<>=")
_TEXT_OPERATORS = (":-", ":+", ":?", "-", "+", "?", "#", "%", "/", "^", ",")
_OPENERS = {")": "(", "]": "["}

# Reads statements to the end of the text or, if the flag is set, past the `)` that ends a substitution.
ReadStatements = Callable[["WordReader", bool], Statement]


class WordReader(Cursor):
    def __init__(self, text: str, read_statements: ReadStatements, budget: Budget, depth: int = 0) -> None:
        super().__init__(text)
        self.budget = budget
        self._read_statements = read_statements
        self._depth = depth

    def at_word(self) -> bool:
        return self.at < len(self.text) and (self.peek() not in BREAKS or self.peek(2) in ("<(", ">("))

    def word(self) -> Word:
        start = self.at
        pieces: list[Piece] = []
        while self.at_word():
            pieces += self._unquoted()
            if self.text[self.at - 1] in "=?*+@!" and self.accept("("):  # An array or an extended pattern.
                pieces.append(Computed(self._enclosed(")"), evaluates=True))
        return Word(self.text[start : self.at], tuple(pieces))

    def document(self, body: str) -> tuple[Piece, ...]:
        """The pieces of a here-document whose delimiter has no quotes."""
        return tuple(self._reader_of(body)._interpolated(closer=""))

    def arithmetic(self) -> Computed | None:
        """Read `((...))`, unless the parentheses turn out to be two subshells."""
        start = self.at
        if self.accept("(("):
            inner = self._enclosed(")")
            if self.accept(")"):
                return Computed(inner, evaluates=not _NUMERIC.issuperset(self.text[start : self.at]))
        self.at = start
        return None

    def _reader_of(self, text: str) -> "WordReader":
        return WordReader(text, self._read_statements, self.budget, self._depth)

    def _unquoted(self) -> list[Piece]:
        self.budget.spend()
        if text := self.take_until(_SPECIAL):
            return [TextPiece(text, quoted=False)]
        if self.accept("\\\n"):
            return []
        if self.accept("\\"):
            return [TextPiece(self.take() or "\\", quoted=True)]
        if self.accept("'"):
            return [TextPiece(self.take_quoted("'"), quoted=True)]
        if self.accept('"') or self.accept('$"'):
            return self._interpolated(closer='"')
        if self.accept("$'"):
            decoded = decode_ansi_c(self.take_quoted("'", escapes=True))
            return [Computed((), evaluates=False) if decoded is None else TextPiece(decoded, quoted=True)]
        if self.peek() in "$`" or self.peek(2) in ("<(", ">("):
            return [self._expansion(quoted=False)]
        return [TextPiece(self.take(), quoted=False)]

    def _interpolated(self, closer: str) -> list[Piece]:
        pieces: list[Piece] = []
        while True:
            self.budget.spend()
            pieces.append(TextPiece(self.take_until("\\$`" + closer), quoted=True))
            if self.peek() == closer:
                self.take()
                return pieces
            if not self.peek():
                raise UnreadableError('a " is not closed')
            if not self.accept("\\"):
                pieces.append(self._expansion(quoted=True, in_double_quotes=bool(closer)))
            elif not self.accept("\n"):
                pieces.append(TextPiece(self.take() if self.peek() in "\\$`" + closer else "\\", quoted=True))

    def _enclosed(self, closer: str) -> tuple[Piece, ...]:
        self._descend()
        pieces: list[Piece] = []
        while not self.accept(closer):
            if not self.peek():
                raise UnreadableError(f"a {closer} is missing")
            if self.peek() == _OPENERS.get(closer):
                self.take()
                pieces += self._enclosed(closer)
            elif self.peek() == "#" and closer == ")" and self.text[self.at - 1].isspace():
                pieces += self.document(self.take_line())  # A comment in an array, but not in arithmetic.
            elif self.accept("'"):
                pieces += self.document(self.take_quoted("'"))  # Here single quotes do not always protect.
            else:
                pieces += [TextPiece(self.take(), quoted=False)] if self.peek() in " \t" else self._unquoted()
        self._depth -= 1
        return tuple(pieces)

    def _descend(self) -> None:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise UnreadableError(TOO_DEEP)

    def _expansion(self, quoted: bool, in_double_quotes: bool = False) -> Piece:
        self._descend()
        opener = self.take()
        if opener == "$":
            piece = self._after_dollar(quoted)
        elif opener == "`":
            code = decode_backquoted(self.take_quoted("`", escapes=True), in_double_quotes)
            piece = Substitution(self._read_statements(self._reader_of(code), False))
        else:
            self.take()
            piece = Substitution(self._read_statements(self, True), is_file=True)
        self._depth -= 1
        return piece

    def _after_dollar(self, quoted: bool) -> Piece:
        if self.peek(2) == "\\\n":
            raise UnreadableError("a line is continued in the middle of an expansion")
        if arithmetic := self.arithmetic():
            return arithmetic
        if self.accept("("):
            return Substitution(self._read_statements(self, True))
        if self.accept("["):
            return Computed(self._enclosed("]"), evaluates=True)
        if self.accept("{"):
            return self._braced(quoted)
        name = self.take() if self.peek() in _PARAMETERS else self.take_while(_NAME)
        if not name:
            return TextPiece("$", quoted)
        if self.peek(2) == "\\\n" or (self.peek() == "{" and not quoted):  # The name may go on.
            return Computed((), evaluates=True)
        return Variable(name, quoted)

    def _braced(self, quoted: bool) -> Piece:
        variable = Variable(self.take_while(_NAME), quoted)
        if variable.name and self.accept("}"):
            return variable
        edits_text = bool(variable.name) and self.text.startswith(_TEXT_OPERATORS, self.at)
        return Computed((variable, *self._enclosed("}")), evaluates=not edits_text)
