"""The gate's values: a tool call's effects, the facts and policy that it is given, and its verdict."""

import enum
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Literal

import msgspec

from ..processes.profile import PathRules, Right
from ..settings.schema import Permission
from ..shell_analysis.script import Script
from ..workspace.credentials import Credentials
from ..workspace.paths import Workspace
from .rules import Action, Rule

ASKS_TO_LEAVE = "It asks to run outside the sandbox."
MAY_CHANGE = "It may change something: "
_MAX_REASONS = 4


class Effects(msgspec.Struct, frozen=True):
    """Paths are absolute, with links resolved."""

    reads: tuple[Path, ...] = ()
    writes: tuple[Path, ...] = ()
    removes: tuple[Path, ...] = ()
    command: str | None = None
    outside_sandbox: bool = False
    handles_secrets: bool = False
    host: str | None = None  # As `hosts.host_of` gives it.
    is_visited_by_user: bool = False  # Their own browser goes to the host, from outside any sandbox.
    changes_session: bool = False  # Needs no approval, but must keep its place among the other calls.
    is_check: bool = False  # Its command tests the work, and is no part of it.
    role: str | None = None  # Of the subagent that it starts, whose own calls pass the gate one by one.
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


class Facts(msgspec.Struct, frozen=True):
    """One call, with all that has to be looked up about it."""

    tool: str
    effects: Effects
    names: tuple[Path, ...] = ()  # Its paths as they were written, which a link can make differ.
    script: Script | None = None
    swept: tuple[Path, ...] = ()  # What rules protect, and no mask hides, in folders that it prints whole.
    absent: frozenset[Path] = frozenset()  # The command's targets that do not exist.
    has_own_hooks: bool = False  # Its git would run hooks that the sandbox lets commands change.
    is_own_port: bool = False  # Its host is `localhost`, where only a command can be listening.
    typed: Script | None = None  # What is typed, read as if a shell took it.
    hidden: tuple[Path, ...] = ()  # What it names in the part of the home folder that is hidden.
    wide: frozenset[Path] = frozenset()  # Those of them that are too much to open for good, as home itself.
    opened: tuple[str, ...] = ()  # What the user's answers and allow rules have opened there.
    rules: PathRules = PathRules()
    unguarded: tuple[str, ...] = ()  # Denied paths that the sandbox cannot keep from the command.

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
    can_guard: bool = False  # A path inside a writable folder.
    writable: tuple[Path, ...] = ()  # Opened by the user's settings.
    opened: tuple[str, ...] = ()
    brokered: frozenset[str] = frozenset()  # The programs that have a shim.
    leaves_hosts_unjudged: bool = False  # There are rules on hosts, and nothing holds commands to them.
    has_only_loopback: bool = False  # Commands have no network, and a `localhost` apart from the machine's.


class Policy(msgspec.Struct, frozen=True):
    mode: Permission
    workspace: Workspace
    rules: list[Rule]
    grants: frozenset[str]
    credentials: Credentials
    confinement: Confinement = Confinement()
    home: Path = Path("/nonexistent")
    temporary: tuple[Path, ...] = (Path("/tmp"),)
    visible: Mapping[str, Right] = {}  # The homes, which are hidden, and what is shown in them.
    is_disposable: bool = False  # Nothing on the machine is worth a question.

    @property
    def trusts_the_sandbox(self) -> bool:
        """Whether what stays inside it runs unasked."""
        return self.mode in ("sandboxed", "auto")

    def with_action(self, action: Action) -> list[Rule]:
        return [rule for rule in self.rules if rule.action == action]


class Level(enum.IntEnum):
    ALLOW = 0
    ASK = 1
    REWRITE = 2  # It cannot work as it is written. The model is told how it could, and no person is bothered.
    DENY = 3


class GateFinding(msgspec.Struct, frozen=True):
    """The verdict on one part of a call."""

    subject: str
    level: Level
    reason: str
    grant: str | None = None  # What "this session" or "always" would remember. None asks every time.
    remedy: str = ""  # How the user could let it run unattended, other than by a mode.
    allowed_in: Permission | None = None  # A mode in which it would not ask.
    on_yes: str = ""  # What a yes does besides, for whoever is asked.
    is_ruled: bool = False  # By an ask rule.
    opens: bool = False  # Any yes gives its grant for the session.


class Verdict(msgspec.Struct, frozen=True):
    """The strictest part decides."""

    findings: tuple[GateFinding, ...]
    leaves_sandbox: bool = False

    @property
    def level(self) -> Level:
        return max((finding.level for finding in self.findings), default=Level.ALLOW)

    @property
    def deciding(self) -> list[GateFinding]:
        level = self.level
        return [finding for finding in self.findings if finding.level == level]

    @property
    def reason(self) -> str:
        return _joined(finding.reason for finding in self.deciding)

    @property
    def explanation(self) -> str:
        """For a permission prompt, whose title says if the call would leave the sandbox."""
        reasons = (finding.reason for finding in self.deciding if finding.reason != ASKS_TO_LEAVE)
        on_yes = dict.fromkeys(finding.on_yes for finding in self.deciding)
        return " ".join(filter(None, [_joined(reasons), *on_yes]))

    @property
    def openings(self) -> list[str]:
        return [finding.grant for finding in self.deciding if finding.opens and finding.grant]

    @property
    def grants(self) -> tuple[str, ...]:
        """Nothing, if remembering would not stop the question from coming again."""
        grants = [finding.grant for finding in self.deciding if finding.grant]
        return tuple(dict.fromkeys(map(str, grants))) if len(grants) == len(self.deciding) else ()


def _joined(reasons: Iterable[str]) -> str:
    """The parts that may change something share one sentence."""
    causes: dict[str, list[str]] = {}
    for reason in list(dict.fromkeys(reasons))[:_MAX_REASONS]:
        start, lead, cause = reason.partition(MAY_CHANGE)
        causes.setdefault(start + lead, []).append(cause)
    return " ".join(
        start + "; ".join([*(one.removesuffix(".") for one in others), last])
        for start, (*others, last) in causes.items()
    )
