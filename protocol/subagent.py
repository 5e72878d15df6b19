"""Messages of the subagent worker, whose agent loop calls its host over the pipe."""

from typing import Literal

from .conversation import Assistant, Note
from .wire import Message

Stop = Literal["done", "step_limit", "budget", "repeating", "no_answer", "refused", "halted"]


class RunTurn(Message, frozen=True):
    """Answered by any number of `HostAsked`, then `TurnStopped`."""

    max_steps: int


class HostAsked(Message, frozen=True):
    """It carries no history and no calls: the supervisor has both, and would not take a worker's word."""

    method: Literal["limit_reached", "admit", "ask_model", "run_calls", "has_more_work"]
    nudge: Note | None = None


class HostAnswered(Message, frozen=True):
    stop: Stop | None = None
    reply: Assistant | None = None
    is_so: bool = False


class TurnStopped(Message, frozen=True):
    stop: Stop
