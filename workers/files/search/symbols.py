"""Symbol search: functions and classes, found by their keywords in common languages."""

import itertools
import re
from collections.abc import Iterator

from ....protocol.jobs import Content, ReadSymbol, Search, Suggest
from ...runtime import JobError
from ..page import REMARK_BYTES, fill_page, render
from ..paths import Workspace
from .skipped import Skipped
from .walk import find_files

_SOURCES = (
    "*.{py,pyi,js,jsx,mjs,cjs,ts,tsx,go,rs,rb,java,kt,scala,swift,cs,php,c,h,cc,cpp,hpp,lua,ex,exs,zig,sh}"
)
_MAX_FILE_BYTES = 2**20
_MAX_DEFINITIONS = 3
_MAX_LINES = 200
_DEFINITION = re.compile(
    r"""^[ \t]*(?:(?:export|default|pub(?:\(\w+\))?|public|private|protected|static|abstract|final|async|data
                   |unsafe|local|typedef)[ ]){0,4}
    (?:(?:def|defp|class|function\*?|fn|fun|func(?:[ ]\([^)\n]*\))?|struct|enum|trait|interface|type)[ ]+(\w+)
      |const[ ](\w+)[ ]=[ ](?:async[ ])?(?:\([^)\n]*\)|\w+)[ ]=>)""",
    re.MULTILINE | re.VERBOSE,
)


def files_of(
    job: Suggest | ReadSymbol, workspace: Workspace, skipped: Skipped, glob: str | None = None
) -> Iterator[str]:
    search = Search(job.roots, 0, glob, withheld=job.withheld, workspace=job.workspace)
    permitted = (found for found in find_files(search, workspace, skipped) if not found.withheld)
    return (path for found in permitted for path in found.paths)


def source_texts(
    job: Suggest | ReadSymbol, workspace: Workspace, skipped: Skipped
) -> Iterator[tuple[str, str]]:
    for path in files_of(job, workspace, skipped, _SOURCES):
        yield (
            workspace.show(path),
            (skipped.read(path, _MAX_FILE_BYTES) or b"").decode("utf-8-sig", "replace"),
        )


def definitions(text: str) -> Iterator[tuple[str, int]]:
    """Names, with their line numbers."""
    number, counted = 1, 0
    for match in _DEFINITION.finditer(text):
        number, counted = number + text.count("\n", counted, match.start()), match.start()
        yield match[1] or match[2], number


def read_symbol(job: ReadSymbol, workspace: Workspace) -> Content:
    skipped = Skipped(workspace)
    found = (
        [f"{path}:{number}", *_body(text.split("\n"), number)]
        for path, text in source_texts(job, workspace, skipped)
        if job.name in text
        for name, number in definitions(text)
        if name == job.name
    )
    if not (rows := [row for one in itertools.islice(found, _MAX_DEFINITIONS) for row in one]):
        remarks = (f"{remark}." for remark in skipped.remarks(has_results=False))
        raise JobError(" ".join([f"No function or class is called {job.name}.", *remarks]))
    page = fill_page(iter(rows), job.max_bytes - REMARK_BYTES, len(rows))
    return Content(
        render(page.rows, ["The rest was cut."] if page.next_row is not None else [], job.max_bytes)
    )


def _body(lines: list[str], first: int) -> list[str]:
    """Up to the next line that is indented no deeper, unless that only opens or closes the definition."""
    depth, body = _depth(lines[first - 1]), [lines[first - 1]]
    for line in lines[first : first + _MAX_LINES]:
        bare = line.strip()
        if bare and _depth(line) <= depth and not (bare.startswith(tuple("{})]")) or bare == "end"):
            break
        body.append(line)
    kept = "\n".join(body).rstrip().split("\n")
    return [f"{number}\t{line.rstrip()}" for number, line in enumerate(kept, first)]


def _depth(line: str) -> int:
    return len(line) - len(line.lstrip())
