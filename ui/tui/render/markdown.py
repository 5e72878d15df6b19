"""Markdown as rows. HTML is not parsed, and a line break in the source stays one."""

import contextlib
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple
from urllib.parse import unquote

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markdown_it.tree import SyntaxTreeNode as Node
from rich.segment import Segment
from rich.style import Style

from .code import code_rows
from .links import link_if_file, web_link
from .palette import Palette
from .rows import BOLD, PLAIN, Row, indented, wrap, wrap_text
from .tables import GAP, column_widths, table_rows

_MAX_DEPTH = 24  # The parser drops whatever lies deeper.
_OPTIONS = {"html": False, "maxNesting": _MAX_DEPTH}
_PARSER = MarkdownIt("commonmark", _OPTIONS).enable(["table", "strikethrough"])
_EMPHASIS = {"strong": BOLD, "em": Style(italic=True), "s": Style(strike=True)}
_UNDERLINE = Style(underline=True)
_TASK_MARKS = {"[ ] ": "☐ ", "[x] ": "☑ ", "[X] ": "☑ "}
_URL = re.compile(r"(https?://[^\s<>]*[^\s<>.,;:!?)\]'\"])")
_BREAK = re.compile(r"<br ?/?>")  # The only way to break a line in a table's cell.
_DUNDER = re.compile(r"[a-z][a-z_]*")  # Between double underscores it is a name, as in __init__.py.
_POSITION = re.compile(r":[\d:-]{1,30}\Z")


def outline(source: str) -> list[Token]:
    """The blocks alone, which is far quicker than with the text in them."""
    tokens: list[Token] = []
    _PARSER.block.parse(source, _PARSER, {}, tokens)
    return tokens


class Markdown(NamedTuple):
    palette: Palette
    folder: str  # That paths are relative to.
    is_growing: bool = False

    def rows(self, source: str, width: int) -> list[Row]:
        """What is nested too deeply is shown as it was written."""
        with contextlib.suppress(RecursionError):  # The parser sets no limit to emphasis.
            tokens = _PARSER.parse(source)
            if all(token.level < _MAX_DEPTH - 1 for token in tokens):
                return self._blocks(Node(tokens).children, width, is_spaced=True)
        return wrap_text(source.strip("\n"), None, width)

    def _blocks(self, nodes: Sequence[Node], width: int, *, is_spaced: bool) -> list[Row]:
        rows: list[Row] = []
        for node in nodes:
            if own := self._block(node, max(width, 4)):
                rows += ([Row()] if is_spaced and rows else []) + own
        return rows

    def _block(self, node: Node, width: int) -> list[Row]:
        palette = self.palette
        match node.type:
            case "paragraph":
                return wrap(self._inline(node, PLAIN), width)
            case "heading":
                return wrap(self._inline(node, BOLD + palette.accent if node.tag < "h3" else BOLD), width)
            case "fence" | "code_block":
                language = "".join(node.info.split()[:1])
                rows = code_rows(node.content, language, width - 2, palette, is_growing=self.is_growing)
                return indented(rows, edge := Segment("▏ ", palette.rule), edge)
            case "blockquote":
                rows = self._blocks(node.children, width - 2, is_spaced=True)
                return indented(rows, edge := Segment("┃ ", palette.dim), edge)
            case "bullet_list" | "ordered_list":
                return self._list(node, width)
            case "table":
                return self._table(node, width)
            case "hr":
                return [Row([Segment("─" * width, palette.rule)])]
            case _:
                return wrap_text(node.content, None, width)

    def _list(self, node: Node, width: int) -> list[Row]:
        rows: list[Row] = []
        first = int(node.attrs.get("start", 1))
        digits = len(str(first + len(node.children) - 1))
        is_loose = any(
            child.type == "paragraph" and not child.hidden
            for item in node.children
            for child in item.children
        )
        for number, item in enumerate(node.children, first):
            mark = f"{number:>{digits}}. " if node.type == "ordered_list" else _take_task_mark(item) or "• "
            body = self._blocks(item.children, width - len(mark), is_spaced=is_loose) or [Row()]
            head, *others = indented(body, Segment(mark, self.palette.dim))
            rows += [*([Row()] if is_loose and rows else []), head._replace(gutter=0), *others]
        return rows

    def _table(self, node: Node, width: int) -> list[Row]:
        lines = [line.children for section in node.children for line in section.children]
        table = [
            [self._inline(cell, BOLD if cell.type == "th" else PLAIN) for cell in line] for line in lines
        ]
        aligns = [str(cell.attrs.get("style", "")).removeprefix("text-align:") for cell in lines[0]]
        widths = column_widths(table, width)
        if sum(widths) + GAP * (len(widths) - 1) > width:  # Too many columns: each cell gets a row.
            pairs = (pair for line in table[1:] for pair in zip(table[0], line, strict=False))
            return [row for name, cell in pairs for row in wrap([*name, Segment(": "), *cell], width)]
        rule = Row([Segment((" " * GAP).join("─" * one for one in widths), self.palette.rule)])
        head, *body = (table_rows(cells, widths, aligns) for cells in table)
        return [*head, rule, *(row for rows in body for row in rows)]

    def _inline(self, node: Node, style: Style) -> list[Segment]:
        return [span for child in node.children for span in self._spans(child, style)]

    def _spans(self, node: Node, style: Style) -> Iterator[Segment]:
        match node.type:
            case "text":
                text = node.content
                if _BREAK.search(text) and _is_in_a_cell(node):
                    text = _BREAK.sub("\n", text)
                for number, piece in enumerate([text] if style.link else _URL.split(text)):
                    yield Segment(piece, style + self._link(piece) if number % 2 else style)
            case "code_inline":
                link = PLAIN if style.link else self._file_link(node.content)
                yield Segment(node.content, style + self.palette.code + link)
            case "softbreak" | "hardbreak":
                yield Segment("\n")
            case "link" | "image":
                url = str(node.attrs.get("href") or node.attrs.get("src") or "")
                label = self._inline(node, style + self._link(url))
                yield from label
                written = unquote("".join(span.text for span in label))
                if _has_scheme(url) and written != unquote(url.removeprefix("mailto:")):
                    yield Segment(f" ({url})", self.palette.dim)  # A label must not hide where it leads.
            case "strong" if node.markup == "__" and _DUNDER.fullmatch(node.children[0].content):
                yield from (Segment("__", style), *self._inline(node, style), Segment("__", style))
            case _:
                yield from self._inline(node, style + _EMPHASIS.get(node.type, PLAIN))

    def _link(self, url: str) -> Style:
        target = web_link(url) if _has_scheme(url) else self._file_link(unquote(url.partition("#")[0]))
        return self.palette.accent + _UNDERLINE + target

    def _file_link(self, place: str) -> Style:
        return link_if_file(_POSITION.sub("", place), self.folder)


def _has_scheme(url: str) -> bool:
    return ":" in _POSITION.sub("", url)


def _is_in_a_cell(node: Node) -> bool:
    return node.type in ("th", "td") or bool(node.parent and _is_in_a_cell(node.parent))


def _take_task_mark(item: Node) -> str | None:
    text = next((node.token for node in item.walk() if node.type == "text"), None)
    if text and (mark := _TASK_MARKS.get(text.content[:4])):
        text.content = text.content[4:]
        return mark
    return None
