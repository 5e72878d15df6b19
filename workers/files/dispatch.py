"""Dispatching the file worker's jobs. Each handler is imported on first use, for a quick start."""

from typing import assert_never

from ...protocol.jobs import (
    Changed,
    ChangeFiles,
    Content,
    DigestText,
    FilesJob,
    Install,
    ReadPath,
    ReadSymbol,
    Revert,
    Search,
    Suggest,
    Suggestions,
    TextDigest,
)
from ..runtime import JobError, is_disk_full_error
from .errors import explain
from .paths import Workspace


def handle(job: FilesJob) -> Content | TextDigest | Suggestions | Changed:
    workspace = Workspace(job.workspace)
    try:
        match job:
            case ReadPath():
                from .read import read_path

                return read_path(job, workspace)
            case DigestText():
                from .read import digest_text

                return digest_text(job, workspace)
            case Search():
                from .search.job import search

                return search(job, workspace)
            case Suggest():
                from .search.suggest import suggest

                return suggest(job, workspace)
            case ReadSymbol():
                from .search.symbols import read_symbol

                return read_symbol(job, workspace)
            case ChangeFiles():
                from .edit.job import change_files

                return change_files(job, workspace)
            case Install():
                from .install import install

                return install(job, workspace)
            case Revert():
                from .revert import revert

                return revert(job, workspace)
            case _:
                assert_never(job)
    except OSError as error:
        raise JobError(explain(error, workspace), is_disk_full=is_disk_full_error(error)) from error
