"""What the gate is given, and what it answers."""

import enum
from pathlib import Path

import msgspec

from ..credentials import Credentials
from ..settings.schema import Permission
from ..workspace import Workspace
from .effects import Effects
from .rules import Action, Rule
from .shell.script import Script


class Facts(msgspec.Struct, frozen=True):
    """One call, with all that has to be looked up about it."""

    tool: str
    effects: Effects
    names: tuple[Path, ...] = ()  # Its paths as they were written, which a link can make differ.
    script: Script | None = None
    swept: tuple[Path, ...] = ()  # Credential files in the folders that the command reads whole.
    absent: frozenset[Path] = frozenset()  # The command's targets that do not exist.
    guarded_git: frozenset[Path] = frozenset()  # Its git folders whose repository the sandbox guards.
    has_own_hooks: bool = False  # Its git would run hooks that the sandbox lets commands change.
    typed: Script | None = None  # What is typed, read as if a shell took it.

    @property
    def only_reads(self) -> bool:
        effects = self.effects
        if self.script:
            return self.script.only_reads and not (effects.handles_secrets or effects.outside_sandbox)
        return effects.only_reads


class Confinement(msgspec.Struct, frozen=True):
    is_on: bool = False
    is_required: bool = False
    can_mask: bool = False
    writable: tuple[Path, ...] = ()  # Opened by the user's settings.
    opened: tuple[str, ...] = ()


class Policy(msgspec.Struct, frozen=True):
    mode: Permission
    workspace: Workspace
    rules: list[Rule]
    grants: frozenset[str]
    credentials: Credentials
    confinement: Confinement = Confinement()
    home: Path = Path("/nonexistent")
    temporary: tuple[Path, ...] = (Path("/tmp"),)

    def with_action(self, action: Action) -> list[Rule]:
        return [rule for rule in self.rules if rule.action == action]


class Level(enum.IntEnum):
    ALLOW = 0
    ASK = 1
    REWRITE = 2  # It cannot work as it is written. The model is told how it could, and no person is bothered.
    DENY = 3


class Finding(msgspec.Struct, frozen=True):
    """The verdict on one part of a call."""

    subject: str
    level: Level
    reason: str
    grant: str | None = None  # What "this session" or "always" would remember. None asks every time.
    remedy: str = ""  # How the user could let it run unattended.
    is_ruled: bool = False  # By an ask rule.


class Verdict(msgspec.Struct, frozen=True):
    """The strictest part decides."""

    findings: tuple[Finding, ...]
    leaves_sandbox: bool = False

    @property
    def level(self) -> Level:
        return max((finding.level for finding in self.findings), default=Level.ALLOW)

    @property
    def deciding(self) -> list[Finding]:
        level = self.level
        return [finding for finding in self.findings if finding.level == level]

    @property
    def reason(self) -> str:
        return " ".join(list(dict.fromkeys(finding.reason for finding in self.deciding))[:4])

    @property
    def grants(self) -> tuple[str, ...]:
        """Nothing, if remembering would not stop the question from coming again."""
        grants = [finding.grant for finding in self.deciding if finding.grant]
        return tuple(dict.fromkeys(grants)) if len(grants) == len(self.deciding) else ()
