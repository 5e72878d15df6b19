"""Syntax highlighting of code."""

import functools
import os

from pygments.lexer import Lexer
from pygments.lexers import get_all_lexers, get_lexer_by_name
from pygments.token import Token
from pygments.util import ClassNotFound
from rich.segment import Segment

from .palette import Palette, Role
from .rows import Row, Spans, sliced, wrap

# Some lexers take time far beyond the length of their input.
_MAX_HIGHLIGHTED_CHARS = 40_000
_MAX_HIGHLIGHTED_LINE_CHARS = 1000
_ROLES: tuple[tuple[tuple[str, ...], Role], ...] = (
    (Token.Comment, "dim"),
    (Token.Keyword, "keyword"),
    (Token.Operator.Word, "keyword"),
    (Token.String, "string"),
    (Token.Number, "number"),
    (Token.Name.Function, "accent"),
    (Token.Name.Class, "accent"),
    (Token.Name.Tag, "accent"),
    (Token.Name.Builtin, "code"),
    (Token.Name.Decorator, "code"),
    (Token.Name.Attribute, "code"),
    (Token.Name.Variable, "code"),
    (Token.Generic.Inserted, "good"),
    (Token.Generic.Deleted, "bad"),
    (Token.Generic.Subheading, "dim"),
)


def code_rows(code: str, language: str, width: int, palette: Palette, *, is_growing: bool) -> list[Row]:
    """While a block grows, its lines are coloured one by one, so each new one costs the same."""
    lines = code.removesuffix("\n").split("\n") if code else []
    if is_growing:
        return [row for line in lines for row in _line_rows(line, language, width, palette)]
    coloured = Segment.split_lines([*highlighted("\n".join(lines), language, palette), Segment("\n")])
    return [row for line, spans in zip(lines, coloured, strict=False) for row in _wrapped(line, spans, width)]


def highlighted(code: str, language: str, palette: Palette) -> Spans:
    is_modest = (
        len(code) <= _MAX_HIGHLIGHTED_CHARS and max(map(len, code.split("\n"))) <= _MAX_HIGHLIGHTED_LINE_CHARS
    )
    if not (language and is_modest and (lexer := _lexer(language.lower()[:30]))):
        return [Segment(code)]
    spans = [
        Segment(text, palette.of(role) if (role := _role(kind)) else None)
        for kind, text in lexer.get_tokens(f"{code}\n")
    ]
    is_faithful = "".join(span.text for span in spans) == f"{code}\n"
    return list(Segment.simplify(sliced(spans, 0, len(code)))) if is_faithful else [Segment(code)]


def language_of(path: str) -> str:
    """By its name. Pygments' own search by name loads every plugin, which takes long."""
    name, languages = os.path.basename(path), _languages()
    return languages.get(name) or languages.get(f"*{os.path.splitext(name)[1]}", "")


@functools.cache
def _languages() -> dict[str, str]:
    """By file name or pattern. Where several claim an extension, it goes to the one that is called so."""
    lexers = [(aliases, patterns) for _, aliases, patterns, _ in get_all_lexers(plugins=False) if aliases]
    claimed = {pattern: aliases[0] for aliases, patterns in reversed(lexers) for pattern in patterns}
    return claimed | {f"*.{alias}": aliases[0] for aliases, _ in lexers for alias in aliases}


@functools.lru_cache(maxsize=4096)
def _line_rows(line: str, language: str, width: int, palette: Palette) -> list[Row]:
    return _wrapped(line, highlighted(line, language, palette), width)


def _wrapped(line: str, spans: Spans, width: int) -> list[Row]:
    rows = wrap(spans, width, by_word=False) or [Row()]
    return [rows[0]._replace(source=line)] if len(rows) == 1 and "\t" in line else rows


@functools.lru_cache(maxsize=64)
def _lexer(language: str) -> Lexer | None:
    try:
        return get_lexer_by_name(language, stripnl=False)
    except ClassNotFound:
        return None


@functools.cache
def _role(kind: tuple[str, ...]) -> Role | None:
    return next((role for family, role in _ROLES if kind[: len(family)] == family), None)
