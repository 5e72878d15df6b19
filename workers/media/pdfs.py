"""Extracting a PDF's text, page by page."""

import logging
from collections.abc import Iterator
from typing import BinaryIO

import pypdf
import pypdf.errors

from ..runtime import JobError, time_limit

_LIMIT_S = 30
_MAX_PAGE_BYTES = 4 * 2**20  # Of drawing instructions, which are read at about a megabyte a second.

logging.getLogger("pypdf").disabled = True


def pdf_text(file: BinaryIO, name: str, *, min_lines: int = 0, min_bytes: int) -> str:
    """At least so many bytes beyond so many lines, if it has them. Later pages are not worked out."""
    pages: list[str] = []
    lines = size = 0
    has_text = False
    with time_limit(_LIMIT_S, f"Reading {name} took more than {_LIMIT_S} s. Split it, or use pdftotext."):
        for heading, text in _pages(file, name):
            pages.append(f"{heading}\n{text or '(no text on this page)'}")
            size += len(pages[-1].encode(errors="replace")) * (lines >= min_lines)
            lines, has_text = lines + pages[-1].count("\n") + 1, has_text or bool(text)
            if size > min_bytes and has_text:
                break
    if not has_text:
        raise JobError(
            f"{name} has no text. It is probably a scan: `pdftoppm -png` makes pictures of its pages, and "
            "ocrmypdf adds text."
        )
    return "\n".join(pages)


def _pages(file: BinaryIO, name: str) -> Iterator[tuple[str, str]]:
    try:
        reader = pypdf.PdfReader(file)
        if reader.is_encrypted and not reader.decrypt(""):
            raise JobError(f"{name} is locked with a password. Only an unlocked copy can be read.")
        for number, page in enumerate(reader.pages, 1):
            yield f"--- page {number} of {len(reader.pages)} ---", _text_of(page)
    except JobError:
        raise
    except pypdf.errors.LimitReachedError:
        raise JobError(f"{name} unpacks to more than a real document would, and is not read.") from None
    except Exception:  # A damaged file can make the parser raise anything.
        raise JobError(f"{name} is a damaged PDF, and cannot be read. Export it again.") from None


def _text_of(page: pypdf.PageObject) -> str:
    try:
        contents = page.get_contents()
        is_huge = contents is not None and len(contents.get_data()) > _MAX_PAGE_BYTES
        return (
            "(this page is too large to read)" if is_huge else page.extract_text().replace("\0", "").strip()
        )
    except pypdf.errors.LimitReachedError:
        raise
    except Exception:
        return "(this page is damaged, and cannot be read)"
