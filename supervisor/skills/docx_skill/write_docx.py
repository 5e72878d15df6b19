"""Markdown as a Word document: write_docx.py IN.md OUT.docx"""

import sys
from pathlib import Path

import docx
from docx.document import Document
from docx.image.exceptions import UnrecognizedImageError
from docx.shared import Inches
from docx.text.paragraph import Paragraph
from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode as Node

_MAX_WIDTH = Inches(6)
_CODE_FONT = "Consolas"
_CONTROLS = dict.fromkeys({*range(32)} - {9, 10, 13})  # XML cannot hold them.


def convert(source: Path, target: Path) -> None:
    text = source.read_text(encoding="utf-8-sig").translate(_CONTROLS)
    tree = Node(MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"]).parse(text))
    _Writer(document := docx.Document(), source.parent).blocks(tree)
    document.save(str(target))


class _Writer:
    def __init__(self, document: Document, folder: Path) -> None:
        self._document, self._folder = document, folder

    def blocks(self, parent: Node, style: str | None = None, depth: int = 0) -> None:
        document = self._document
        for node in parent.children:
            match node.type:
                case "heading":
                    self._spans(node, document.add_heading(level=int(node.tag[1])))
                case "paragraph":
                    self._spans(node, document.add_paragraph(style=style))
                case "bullet_list" | "ordered_list":
                    self._list(node, depth + 1)
                case "blockquote":
                    self.blocks(node, "Quote", depth)
                case "fence" | "code_block":
                    document.add_paragraph().add_run(node.content.rstrip("\n")).font.name = _CODE_FONT
                case "table":
                    self._table([row for section in node.children for row in section.children])
                case "hr":
                    document.add_page_break()

    def _list(self, node: Node, depth: int) -> None:
        """Word's own numbered style would count on from one list into the next."""
        level = f" {min(depth, 3)}" if depth > 1 else ""
        for number, item in enumerate(node.children, int(node.attrs.get("start", 1))):
            first = len(self._document.paragraphs) if node.type == "ordered_list" else None
            self.blocks(item, ("List Bullet" if first is None else "List") + level, depth)
            for paragraph in self._document.paragraphs[first : first + 1] if first is not None else ():
                for run in paragraph.runs[:1]:
                    run.text = f"{number}.\t{run.text}"

    def _table(self, rows: list[Node]) -> None:
        table = self._document.add_table(len(rows), len(rows[0].children), "Table Grid")
        for row, place in zip(rows, table.rows, strict=True):
            for node, cell in zip(row.children, place.cells, strict=True):
                self._spans(node, cell.paragraphs[0], ("strong",) if node.type == "th" else ())

    def _spans(self, parent: Node, paragraph: Paragraph, marks: tuple[str, ...] = ()) -> None:
        for node in parent.children:
            if node.type == "image":
                picture = paragraph.add_run().add_picture(str(self._folder / str(node.attrs["src"])))
                scale = min(_MAX_WIDTH / picture.width, 1)
                picture.width, picture.height = (
                    Inches(side.inches * scale) for side in (picture.width, picture.height)
                )
            elif node.children:
                self._spans(node, paragraph, (*marks, node.type))
                if node.type == "link" and node.markup != "autolink":
                    paragraph.add_run(f" ({node.attrs['href']})")
            else:
                run = paragraph.add_run({"softbreak": " ", "hardbreak": "\n"}.get(node.type, node.content))
                run.bold, run.italic, run.font.strike = (
                    mark in marks or None for mark in ("strong", "em", "s")
                )
                run.font.name = _CODE_FONT if node.type == "code_inline" else None


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    try:
        convert(Path(sys.argv[1]), Path(sys.argv[2]))
    except UnrecognizedImageError:
        sys.exit("A picture is not PNG, JPEG, GIF, BMP or TIFF.")
    except (OSError, UnicodeError) as error:
        sys.exit(str(error))
    print(f"Wrote {sys.argv[2]}")
