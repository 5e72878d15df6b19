"""Filling the placeholders of a skill or a command with what was typed after it."""

import re
import shlex
from collections.abc import Callable, Mapping, Sequence

import msgspec

_PLACEHOLDER = re.compile(r"(\\?)\$(?:ARGUMENTS\[(\d{1,2})\]|(ARGUMENTS)|(\d)(?!\d|[.,]\d)|([A-Za-z_]\w*))")
_QUOTED = re.compile(r"""(\\.|'[^']*'|"(?:[^"\\]|\\.)*")""", re.DOTALL)
# In awk's '{print $0}' and a script's dirname "$0", it is no argument.
_SCRIPTS_OWN = re.compile(r"""'[^'\n]*\{[^'\n]*'|(?:dirname|basename) "?\$0""")
_ZERO = re.compile(r"(?<!\\)\$0(?!\d|[.,]\d)")


class Arguments(msgspec.Struct, frozen=True):
    text: str
    first: int | None  # The number of the first word: $0 or $1. With None, such a number is only text.
    named: Mapping[str, str]

    @classmethod
    def for_template(
        cls, template: str, text: str, names: Sequence[str], *, positions: bool, keywords: bool = False
    ) -> "Arguments":
        """Claude Code has counted from 1, and now counts from 0. Only the file shows which it is for."""
        words = words_of(text)
        named = dict.fromkeys(names, "") | dict(zip(names, words, strict=False))
        pairs = (word.partition("=") for word in words if keywords)
        named |= {name: value for name, equals, value in pairs if equals and name.isupper()}
        counts_from_zero = names or _ZERO.search(_SCRIPTS_OWN.sub("", template))
        return cls(text, (0 if counts_from_zero else 1) if positions else None, named)

    def fill(self, text: str, quoted: Callable[[list[str]], str] | None = None) -> str:
        """A number for which there is no word stays: it may be a price."""
        words = words_of(self.text)

        def value(found: re.Match[str]) -> str:
            escape, index, whole, number, name = found.groups()
            if (name and name not in self.named) or (number and self.first is None):
                return found[0]
            if escape:
                return found[0] if quoted else found[0][1:]
            if whole:
                return quoted(words) if quoted else self.text
            if name:
                return (quoted or "".join)([self.named[name]])
            at = int(index) if index else int(number) - (self.first or 0)
            return (quoted or "".join)([words[at]]) if 0 <= at < len(words) else found[0]

        return _PLACEHOLDER.sub(value, text)

    def fill_for_a_shell(self, line: str) -> str:
        """Within single quotes, $1 is awk's or the like."""

        def filled(piece: str) -> str:
            if piece.startswith('"'):
                return self.fill(piece, lambda words: f'"{shlex.quote(" ".join(words))}"')
            return piece if piece.startswith("'") else self.fill(piece, shlex.join)

        return "".join(map(filled, _QUOTED.split(line)))


def words_of(argument: str) -> list[str]:
    """Quotes group words. A backslash, or a lone apostrophe, is only that."""
    lexer = shlex.shlex(argument, posix=True)
    lexer.whitespace_split, lexer.escape, lexer.commenters = True, "", ""
    try:
        return list(lexer)
    except ValueError:
        return argument.split()
