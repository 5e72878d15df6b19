"""Worker messages: the jobs of the shell and file workers, and the union of all jobs and reports.

Paths are absolute bytes whose links the supervisor has resolved, since that is the form the gate judged.
A worker handles one job at a time, and ends with everything it started when its pipe closes.
"""

from typing import Literal, NamedTuple

from .brokers import Brokering, NetworkJob, NetworkReport
from .checkpoints import CheckpointsJob, CheckpointsReport
from .diffs import FilePatch
from .images import EncodedImage
from .interaction import Completion
from .mcp import McpJob, McpReport
from .subagent import HostAnswered, HostAsked, RunTurn, TurnStopped
from .web import WebJob, WebReport
from .wire import Message


class Failed(Message, frozen=True):
    """The job could not be done. The message is written for the model, and says what to do next."""

    message: str
    is_disk_full: bool = False


# The shell worker


class Limits(Message, frozen=True):
    """For a program and all that it starts."""

    memory_mb: int
    processes: int
    cgroup: bytes = b""  # The worker's own, if it has one. The kernel holds the limits there too.


class OverLimit(Message, frozen=True):
    """Why a program's tree was ended."""

    resource: Literal["memory", "processes"]
    used: int
    limit: int


BURST_TAIL_BYTES = 256 * 2**10


class RunProgram(Message, frozen=True):
    """Answered by any `Output`, then `Exited`. If it names leftovers, `Output` and `Drained` follow."""

    argv: tuple[bytes, ...]
    cwd: bytes
    env: dict[bytes, bytes]
    splits_output: bool = False  # Otherwise stderr goes where stdout does, which keeps their order.
    has_terminal: bool = False
    stdin: bytes = b""
    watches_pipelines: bool = False  # For bash: `Exited` is to list those in which a stage failed.
    limits: Limits | None = None
    brokering: Brokering | None = None
    descriptors: tuple[int, ...] = ()  # It gets the job's descriptors under these numbers.
    umask: int = -1
    may_skip_after: int | None = None  # Past so many bytes of output, a burst may be cut to its end.


class Input(Message, frozen=True):
    """Typed at the terminal of the program that is running. It has no answer."""

    data: bytes


class Release(Message, frozen=True):
    """The running program is to outlive the pipe. Answered by `Drained`, after which nothing is sent."""


class Output(Message, frozen=True):
    data: bytes
    is_stderr: bool = False
    skipped: int = 0  # Bytes that were dropped just before it. Then it is at least BURST_TAIL_BYTES long.


class PipelineEnd(Message, frozen=True):
    codes: tuple[int, ...]  # Of each stage.
    commands: tuple[str, ...]  # The latest simple commands, as bash prints them. Its stages come last.


class Exited(Message, frozen=True):
    code: int  # Negative for a signal.
    leftovers: tuple[str, ...] = ()  # The command lines of processes that are still running.
    pipelines: tuple[PipelineEnd, ...] = ()
    over_limit: OverLimit | None = None


class Drained(Message, frozen=True):
    """The last leftover has ended."""

    over_limit: OverLimit | None = None


# The file worker

MAX_RESULTS = 200  # Of a search that names no limit.


class FileJob(Message, frozen=True, kw_only=True):
    workspace: bytes  # Reports give paths inside it relative to it.


class ReadPath(FileJob, frozen=True):
    """A file's numbered lines, or a folder's listing. Answered by `Content`."""

    path: bytes
    max_bytes: int
    start_line: int = 1
    end_line: int | None = None
    encoding: str | None = None
    buffer: str | None = None  # An editor's unsaved text, to show in place of the file's.


class DigestText(FileJob, frozen=True):
    """Answered by `TextDigest`. It fails for all but a plain UTF-8 file."""

    path: bytes


class TextDigest(Message, frozen=True):
    digest: str
    changed_at: float


def text_digest(text: str) -> str:
    """Without what editors change when they load a file."""
    import hashlib

    return hashlib.sha256(text.removeprefix("\ufeff").replace("\r\n", "\n").rstrip("\n").encode()).hexdigest()


class Search(FileJob, frozen=True):
    """Answered by `Content`: the matching lines, or without a `pattern` the matching files."""

    roots: tuple[bytes, ...]  # Folders or single files.
    max_bytes: int
    glob: str | None = None
    pattern: str | None = None
    # Lines as in .gitignore, matched against absolute paths without regard to case. Files below
    # a root that match are never opened or listed; a root that is itself a file was already judged.
    withheld: tuple[str, ...] = ()
    is_named: bool = False  # The roots were asked for by name, so their ignored files are searched too.
    file_type: str | None = None  # As ripgrep names them, or an extension.
    is_multiline: bool = False
    output: Literal["lines", "files", "count"] = "lines"
    context: tuple[int, int] = (0, 0)  # Lines before a match, and after it.
    offset: int = 0  # Results to pass over. A result is a matching line, or else a file.
    limit: int | None = MAX_RESULTS


class Suggest(FileJob, frozen=True):
    """Names of files, or of functions and classes, from an index that the worker keeps. Answered quickly."""

    roots: tuple[bytes, ...]
    query: str
    of_symbols: bool
    withheld: tuple[str, ...] = ()


class Suggestions(Message, frozen=True):
    items: tuple[Completion, ...]
    is_final: bool  # Otherwise the same job goes on with the index.


class ReadSymbol(FileJob, frozen=True):
    """The definitions of a function or class. Answered by `Content`."""

    roots: tuple[bytes, ...]
    name: str
    max_bytes: int
    withheld: tuple[str, ...] = ()


class Content(Message, frozen=True):
    text: str
    digest: str | None = None  # Of the whole file, when one file was read.
    pictures: tuple[EncodedImage, ...] = ()
    lines: tuple[int, int] = (0, 0)  # Those that are shown whole, as the bounds of a slice.
    encoding: str | None = None  # The standard name of the one that was asked for.


class Seen(Message, frozen=True):
    """What the model knows of a file."""

    digest: str
    lines: tuple[tuple[int, int], ...]  # Each as the bounds of a slice.
    encoding: str | None = None


class Write(Message, frozen=True):
    path: bytes
    content: str
    seen: Seen | None = None  # Existing content is replaced only if this covers all of it.
    must_be_new: bool = False


class Replacement(Message, frozen=True):
    old: str
    new: str
    everywhere: bool = False


class Replace(Message, frozen=True):
    """Each replacement applies to the result of the one before."""

    path: bytes
    replacements: tuple[Replacement, ...]
    encoding: str | None = None


class Hunk(Message, frozen=True):
    lines: tuple[str, ...]  # Each begins with " ", "-" or "+", and has no line end.
    near_line: int | None = None  # Where the patch says it starts; chooses among several matches.
    after: tuple[str, ...] = ()  # Lines to find first, in order; the hunk comes after them.
    at_end: bool = False
    final_newline: bool | None = None  # Set only where the patch adds or removes the file's last line end.


class Patch(Message, frozen=True):
    path: bytes
    hunks: tuple[Hunk, ...]


class Move(Message, frozen=True):
    """Both paths name the entry itself: a link there is moved, not followed."""

    path: bytes
    to: bytes


class Remove(Message, frozen=True):
    """The path names the entry itself: a link there is removed, not followed."""

    path: bytes
    hunks: tuple[Hunk, ...] = ()  # If there are any, they must remove all of the file's lines.


class SetMode(Message, frozen=True):
    path: bytes
    mode: int  # As in git, 0o755 and 0o644 say only whether the file is executable.


class MakeFolder(Message, frozen=True):
    path: bytes


Change = Write | Replace | Patch | Move | Remove | SetMode | MakeFolder


class ChangeFiles(FileJob, frozen=True):
    """All changes are worked out before the first is made. Answered by `Changed`."""

    changes: tuple[Change, ...]
    dry_run: bool = False


class Install(FileJob, frozen=True):
    """Makes these names below `top`, which must be as in the folder `old`, what they are in `new`.

    All of them or none. Answered by `Changed`.
    """

    top: bytes
    old: bytes
    new: bytes
    names: tuple[bytes, ...]


class Revert(FileJob, frozen=True):
    """Takes the patch's one hunk out of its file. Answered by `Changed`."""

    patch: FilePatch


class Difference(NamedTuple):
    """Of two lists of lines, `old[old_start:old_end]` became `new[new_start:new_end]`."""

    old_start: int
    old_end: int
    new_start: int
    new_end: int


class FileDiff(Message, frozen=True):
    path: bytes
    added: int
    removed: int
    hunks: str  # A unified diff from its first "@@", with LF line ends; cut if it is very long.
    digest_before: str | None  # None where there was no file,
    digest_after: str | None  # or is none now.
    differences: tuple[Difference, ...] = ()  # Very many are given as one that spans them.


class Changed(Message, frozen=True):
    summary: str
    diffs: tuple[FileDiff, ...] = ()


FilesJob = ReadPath | DigestText | Search | Suggest | ReadSymbol | ChangeFiles | Install | Revert
Job = (
    RunProgram
    | Input
    | Release
    | WebJob
    | FilesJob
    | CheckpointsJob
    | RunTurn
    | HostAnswered
    | McpJob
    | NetworkJob
)
Report = (
    Failed
    | Output
    | Exited
    | Drained
    | Content
    | TextDigest
    | Suggestions
    | Changed
    | CheckpointsReport
    | HostAsked
    | TurnStopped
    | WebReport
    | McpReport
    | NetworkReport
)
