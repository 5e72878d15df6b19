"""The result of the analysis. Plain data, so that the permission gate needs no parser."""

from pathlib import Path

import msgspec


class Need(msgspec.Struct, frozen=True):
    """Something that the sandbox withholds."""

    what: str  # Completes "It needs ...".
    met_by: tuple[str, ...] = ()  # The sandbox will do if the user has opened a path that ends like this.
    program: str = ""  # If this has a shim, it alone leaves the sandbox, when it is called.


class GitUse(msgspec.Struct, frozen=True):
    folder: Path | None  # Where git starts, after `cd` and `-C`; None if the text does not show it.


class Part(msgspec.Struct, frozen=True, kw_only=True):
    """One simple command, or one redirection to a file. Paths are absolute, with patterns expanded."""

    text: str  # What an allow rule must match: the words as written, less needless quotes.
    spellings: tuple[str, ...] = ()  # What ask and deny rules match: each form of it, and of what it wraps.
    not_a_read: str | None = None  # Why it needs approval; None if it only reads.
    unresolved: str | None = None  # Why the spellings may miss a program that it runs.
    hazard: str | None = None  # The harm that it can do whatever its paths are.
    reaches_beyond: bool = False  # That harm is not confined to this machine.
    family: str | None = None  # What "always" allows, such as `cargo` or `git add`; None: only this command.
    tool: str | None = None  # The same, past launchers: `npm test` for `CI=1 npm test`.
    named: tuple[Path, ...] = ()  # Whatever its words may name, both as written and through links.
    destroys: tuple[Path, ...] = ()  # What it deletes, overwrites or changes in place.
    sweeps: tuple[Path, ...] = ()  # Folders whose files it may print.
    listed: tuple[Path, ...] = ()  # What it lists or measures without opening it.
    urls: tuple[str, ...] = ()  # Addresses that it would fetch from or send to.
    git: GitUse | None = None
    need: Need | None = None


class Script(msgspec.Struct, frozen=True):
    command: str
    parts: tuple[Part, ...]
    unparsed: str | None = None  # Why the text could not be read. The parts are then those that could.
    mentions: frozenset[str] = frozenset()  # Every name in the text, also inside strings and paths.
    visits: tuple[Path, ...] = ()  # The folders that it changes to.

    @property
    def only_reads(self) -> bool:
        return not self.unparsed and not any(part.not_a_read for part in self.parts)

    @property
    def is_resolved(self) -> bool:
        return not self.unparsed and not any(part.unresolved for part in self.parts)
