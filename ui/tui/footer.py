"""The status bar in the last row: what the agent is doing, and under which settings."""

import math
import time

from rich.cells import cell_len
from rich.segment import Segment

from ...protocol import events, interaction
from ...protocol.text import counted, headline
from ..labels import duration
from .render.palette import Palette
from .render.rows import Row, cells_of, clipped
from .transcript.calls import spinner_frame

_CHARS_PER_TOKEN = 4
_FLASH_S = 2.5
_NEARLY_FULL = 0.85
_GOAL_CHARS = _BRANCH_CHARS = 28


class Footer:
    def __init__(self) -> None:
        self.status = interaction.Status()
        self.turn_began: float | None = None
        self.command_began: float | None = None
        self._doing, self._doing_since = "", 0.0
        self._current_activity: tuple[events.Activity | events.Retrying, float] | None = (
            None  # And since when.
        )
        self._streamed: tuple[float, int] | None = None  # Until when, and how many characters.
        self._flash: tuple[str, float] = "", 0

    @property
    def is_busy(self) -> bool:
        return bool(self.turn_began or self.command_began)

    @property
    def has_activity(self) -> bool:
        return self.is_busy or self._current_activity is not None

    def rest(self) -> None:
        self.turn_began = self.command_began = self._current_activity = None

    @property
    def flash_text(self) -> str:
        return self._flash[0] if time.monotonic() < self._flash[1] else ""

    def flash(self, text: str, seconds: float = _FLASH_S) -> None:
        self._flash = text, time.monotonic() + seconds

    def apply(self, event: events.Event) -> None:
        now = time.monotonic()
        if not isinstance(event, interaction.Incidental | events.Relayed | events.FilesChanged):
            self._current_activity = None
        match event:
            case events.Activity() | events.Retrying():
                self._current_activity = event, now
                self._begin("waiting", now + (event.seconds if isinstance(event, events.Retrying) else 0))
            case interaction.Status():
                self.status = event
            case events.TurnStarted():
                self.turn_began = now
                self._begin("waiting", now)
            case events.TurnEnded():
                self.turn_began = None
            case interaction.CommandStarted() | interaction.CommandEnded():
                self.command_began = now if isinstance(event, interaction.CommandStarted) else None
            case events.ModelAsked() | events.CallStarted():
                self._begin("waiting" if isinstance(event, events.ModelAsked) else "running", now)
            case events.TextDelta(text=text) | events.ThinkingDelta(text=text):
                self._follow_stream(
                    "writing" if isinstance(event, events.TextDelta) else "thinking", text, now
                )

    def row(self, remark: str, shows_work: bool, width: int, palette: Palette) -> Row:
        left = self._activity(palette) if self.has_activity and shows_work else []
        if text := self.flash_text or remark:
            left = [*left[:2], Segment(" · " if left else "", palette.dim), Segment(text, palette.warning)]
        left = clipped(left, width)
        facts = self._facts(palette)
        while facts and cells_of(left) + sum(cell_len(fact.text) + 3 for _, fact in facts) > width + 1:
            facts.remove(min(facts, key=lambda pair: pair[0]))
        right = clipped(
            [span for _, fact in facts for span in (Segment(" · ", palette.dim), fact)][1:], width
        )
        return Row([*left, Segment(" " * (width - cells_of(left) - cells_of(right))), *right])

    def _begin(self, doing: str, now: float) -> None:
        self._doing, self._doing_since, self._streamed = doing, now, None

    def _follow_stream(self, doing: str, text: str, now: float) -> None:
        if doing != self._doing:
            self._begin(doing, now)
        self._streamed = now, self._streamed[1] + len(text) if self._streamed else 0

    def _activity(self, palette: Palette) -> list[Segment]:
        speed = ""
        if self._streamed and (span_s := self._streamed[0] - self._doing_since) > 0.3:
            speed = f" · {self._streamed[1] / _CHARS_PER_TOKEN / span_s:.0f} tok/s"
        spinner = Segment(f"{spinner_frame()} ", palette.accent)
        return [spinner, Segment(self._work(time.monotonic())), Segment(speed, palette.dim)]

    def _work(self, now: float) -> str:
        match self._current_activity:
            case events.Activity(text=text), since:
                return f"{text} {duration(now - since)}"
            case events.Retrying(seconds=seconds), since if now < since + seconds:
                return f"retrying in {math.ceil(since + seconds - now)}s"
            case _ if self.turn_began or self._current_activity:
                return f"{self._doing} {duration(max(now - self._doing_since, 0))}"
            case _:
                return f"running {duration(now - (self.command_began or now))}"

    def _facts(self, palette: Palette) -> list[tuple[float, Segment]]:
        """Each with its rank: on a narrow screen the lowest go first."""
        status, dim = self.status, palette.dim
        share = status.context_used / status.context_window if status.context_window else None
        context = f"{status.context_used / 1000:.1f}k tokens" if share is None else f"{share:.0%} context"
        sandbox = {"": "", "off": "no sandbox", "bubblewrap": "sandbox"}.get(
            status.sandbox, f"sandbox: {status.sandbox}"
        )
        sandbox = "" if (status.permission, sandbox) == ("sandboxed", "sandbox") else sandbox  # Said once.
        goal = "goal paused" if status.is_goal_paused else f"goal: {headline(status.goal, _GOAL_CHARS)}"
        facts = [
            (6.5, goal * bool(status.goal), dim if status.is_goal_paused else palette.accent),
            (5.5, headline(status.branch, _BRANCH_CHARS), palette.code),
            (4, status.model, dim),
            (9, status.agent * (status.agent != "code"), palette.accent),
            (
                2 if status.mode == "build" else 8,
                status.mode,
                dim if status.mode == "build" else palette.accent,
            ),
            (7, status.permission, palette.warning if status.permission == "auto" else None),
            (
                6 if status.sandbox == "off" else 3,
                sandbox,
                palette.warning if status.sandbox == "off" else dim,
            ),
            (4, f"+{counted(len(status.added_folders), 'dir')}" if status.added_folders else "", dim),
            (5, counted(status.workflows, "workflow") * bool(status.workflows), palette.accent),
            (5, counted(status.jobs, "job") * bool(status.jobs), palette.accent),
            (
                5,
                context * bool(status.context_used or status.context_window),
                palette.warning if (share or 0) > _NEARLY_FULL else dim,
            ),
        ]
        return [(rank, Segment(text, style)) for rank, text, style in facts if text]
