"""Reading a file as numbered lines, or listing a directory, a page at a time."""

import codecs
import io
import itertools
import os
import shlex
import stat
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

from msgspec.structs import replace

from ...protocol.jobs import Content, DigestText, ReadPath, TextDigest, text_digest
from ...protocol.text import counted
from ..media.kinds import Kind, kind_of
from ..runtime import JobError
from .disk import MAX_EDIT_BYTES, digest, open_regular, require_regular
from .encodings import ADVICE, codec_for, is_utf8, to_utf8
from .page import REMARK_BYTES, fill_page, render
from .paths import Workspace, is_notebook, name_as_text, to_path
from .text import SNIFF_BYTES, clip, require_text, without_end

_CHUNK_BYTES = 2**16
_MAX_MEDIA_BYTES = 100 * 2**20
_NOT_UTF8 = f"The file is not UTF-8, so some bytes show as U+FFFD. {ADVICE}"
_UNSAVED = "This is the unsaved text in the user's editor. Commands and searches see the file on disk."


def read_path(job: ReadPath, workspace: Workspace) -> Content:
    if job.start_line < 1:
        raise JobError("Lines are numbered from 1. Give a start_line of 1 or more.")
    if job.end_line is not None and job.end_line < job.start_line:
        raise JobError(f"end_line {job.end_line} is before start_line {job.start_line}. Give a later one.")
    path = to_path(job.path)
    name = workspace.show(path)
    workspace.require_resolved(path)
    status = path.lstat()
    if stat.S_ISDIR(status.st_mode):
        return Content(_listing(path, name, job))
    require_regular(status.st_mode, name)
    with open_regular(path) as file:
        if job.buffer is not None:
            data = job.buffer.encode()
            return replace(_numbered_lines(io.BytesIO(data), name, job, [_UNSAVED]), digest=digest(data))
        kind = kind_of(file.read(16))
        file.seek(0)
        if kind:
            return _media(kind, file, name, job)
        may_be_cells = is_notebook(path) and not job.encoding and status.st_size <= _MAX_MEDIA_BYTES
        if may_be_cells and (cells := _cells(file, name, job)):
            return cells
        if status.st_size > MAX_EDIT_BYTES:
            return _huge(file, name, job)
        data = file.read()  # Once, so that the digest is of the very bytes that are shown.
    codec = job.encoding and codec_for(job.encoding, data)
    text = to_utf8(data, codec, name)
    content = _numbered_lines(io.BytesIO(text), name, job, [] if is_utf8(text) else [_NOT_UTF8])
    return replace(content, digest=digest(data), encoding=codec)


def digest_text(job: DigestText, workspace: Workspace) -> TextDigest:
    workspace.require_resolved(path := to_path(job.path))
    name, status = workspace.show(path), path.lstat()
    require_regular(status.st_mode, name)
    with open_regular(path) as file:
        data = file.read(MAX_EDIT_BYTES + 1)
    require_text(data[:SNIFF_BYTES], name)
    if len(data) > MAX_EDIT_BYTES or kind_of(data[:16]) or is_notebook(path) or not is_utf8(data):
        raise JobError(f"{name} is not plain text.")
    return TextDigest(text_digest(data.decode()), status.st_ctime)


def _cells(file: BinaryIO, name: str, job: ReadPath) -> Content | None:
    from .notebooks.cells import parse
    from .notebooks.read import read_notebook

    data = file.read()
    file.seek(0)
    notebook = parse(data.removeprefix(codecs.BOM_UTF8))
    return notebook and replace(read_notebook(notebook, name, job), digest=digest(data))


def _huge(file: BinaryIO, name: str, job: ReadPath) -> Content:
    """Only the lines that are shown are read, so only they tell whether it is UTF-8."""
    convert = f"A file over {MAX_EDIT_BYTES >> 20} MiB is read only as UTF-8: convert a copy with iconv."
    if job.encoding and codec_for(job.encoding, b"") != "utf-8":
        raise JobError(convert)
    content = _numbered_lines(file, name, job)
    if "\ufffd" not in content.text:
        return content
    file.seek(0)
    return _numbered_lines(file, name, job, [f"U+FFFD may stand for bytes of another encoding. {convert}"])


def _media(kind: Kind, file: BinaryIO, name: str, job: ReadPath) -> Content:
    """Each library is slow to import."""
    if kind == "video":
        from ..media.videos import read_video

        text, frames = read_video(to_path(job.path), name)
        return Content(text, pictures=frames)
    if os.fstat(file.fileno()).st_size > _MAX_MEDIA_BYTES:
        raise JobError(
            f"{name} is over {_MAX_MEDIA_BYTES // 2**20} MiB, and is not opened. Use a smaller one."
        )
    if kind == "image":
        from ..media.images import read_image

        text, image = read_image(file, name)
        return Content(text, pictures=(image,))
    from ..media.pdfs import pdf_text

    text = pdf_text(file, name, min_lines=job.start_line - 1, min_bytes=job.max_bytes)
    return _numbered_lines(io.BytesIO(text.encode(errors="replace")), name, job)


def _numbered_lines(file: BinaryIO, name: str, job: ReadPath, remarks: Sequence[str] = ()) -> Content:
    head = file.read(SNIFF_BYTES)
    require_text(head, name)
    if not head.removeprefix(codecs.BOM_UTF8):
        return Content(render([], ["The file is empty."], job.max_bytes))
    file.seek(len(codecs.BOM_UTF8) if head.startswith(codecs.BOM_UTF8) else 0)
    skipped = _skip_lines(file, job.start_line - 1)
    room_bytes = job.max_bytes - REMARK_BYTES - len(name.encode()) - sum(map(len, remarks))
    page = fill_page(_rows(file, job), room_bytes)
    rows, following = page.rows, job.start_line + len(page.rows)
    if page.next_row is None:
        if not rows:
            raise JobError(f"{name} has only {counted(skipped, 'line')}. Give a lower start_line.")
    elif rows:
        remarks = [*remarks, f"More follows. Go on with start_line={following}."]
    else:
        rows = [clip(page.next_row, room_bytes)]
        remarks = [*remarks, _how_to_see_the_rest(rows[0], following, name)]
    return Content(render(rows, list(remarks), job.max_bytes), lines=(job.start_line - 1, following - 1))


def _skip_lines(file: BinaryIO, count: int) -> int:
    """Returns how many there were to skip. A line may be too long to hold, so this reads chunks."""
    skipped = 0
    unfinished = False
    while skipped < count and (chunk := file.read(_CHUNK_BYTES)):
        *lines, rest = chunk.split(b"\n", min(count - skipped, _CHUNK_BYTES))
        skipped += len(lines)
        if skipped == count:
            file.seek(-len(rest), os.SEEK_CUR)
            return skipped
        unfinished = bool(rest)
    return skipped + unfinished


def _rows(file: BinaryIO, job: ReadPath) -> Iterator[str]:
    for number in itertools.count(job.start_line):
        # A line that reaches the limit overfills the page, so its rest is never taken for a new line.
        line = file.readline(max(job.max_bytes, 1))
        if not line:
            return
        yield f"{number}\t{without_end(line.decode(errors='replace'))}"
        if number == job.end_line:
            return


def _how_to_see_the_rest(row: str, number: int, name: str) -> str:
    shown_bytes = len(row.partition("\t")[2].encode())
    command = f"sed -n {number}p {shlex.quote(name)} | cut -b {shown_bytes + 1}-{2 * shown_bytes + 1}"
    return (
        f"Line {number} is cut. See more of it with `{command}`. "
        f"For any later lines, go on with start_line={number + 1}."
    )


def _listing(folder: Path, name: str, job: ReadPath) -> str:
    with os.scandir(folder) as scan:
        entries = sorted(scan, key=lambda entry: entry.name)
    if not entries:
        return render([], ["The folder is empty."], job.max_bytes)
    if job.start_line > len(entries):
        raise JobError(f"{name} lists only {counted(len(entries), 'name')}. Give a lower start_line.")
    wanted = entries[job.start_line - 1 : job.end_line]
    page = fill_page(map(_describe, wanted), job.max_bytes - REMARK_BYTES)
    if page.next_row is None:
        return render(page.rows, [], job.max_bytes)
    following = job.start_line + len(page.rows)
    return render(page.rows, [f"{len(entries)} in all. Go on with start_line={following}."], job.max_bytes)


def _describe(entry: os.DirEntry[str]) -> str:
    if entry.is_symlink():
        return name_as_text(f"{entry.name} -> {os.readlink(entry)}")
    return name_as_text(f"{entry.name}/" if entry.is_dir() else entry.name)
