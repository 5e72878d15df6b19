"""What a call would do. The gate and the scheduler work on this alone, and know no tool by name."""

from pathlib import Path
from typing import Literal

import msgspec


class Effects(msgspec.Struct, frozen=True):
    """Paths are absolute, with links resolved."""

    reads: tuple[Path, ...] = ()
    writes: tuple[Path, ...] = ()
    removes: tuple[Path, ...] = ()
    command: str | None = None
    outside_sandbox: bool = False
    handles_secrets: bool = False
    host: str | None = None  # As `hosts.host_of` gives it.
    changes_session: bool = False  # Needs no approval, but must keep its place among the other calls.
    is_check: bool = False  # Its command tests the work, and is no part of it.
    role: str | None = None  # Of the helper that it starts, whose own calls pass the gate one by one.
    typed: tuple[str, str] | None = None  # A running program's name, and what is typed at it.
    query: str | None = None  # What is searched for at the host. Its tool's rules match this.
    skill: str | None = None  # The one that it loads.
    external: Literal["reads", "acts"] | None = None  # What it does in an MCP server.
    server: str | None = None  # The one whose resources it reads.
    is_local: bool = False  # That server is a program in the project's folder.
    configures: bool = False  # It changes bosun's own settings.

    @property
    def changed_paths(self) -> tuple[Path, ...]:
        return self.writes + self.removes

    @property
    def only_reads(self) -> bool:
        acts = self.changed_paths or self.external == "acts" or self.configures
        return not acts and self.command is None and self.typed is None
