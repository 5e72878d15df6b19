"""Whether the rounds of work on a goal are getting anywhere."""

MAX_IDLE_ROUNDS = 3


class Progress:
    """A round ends each time that the model thinks it has finished, and the verifier disagrees."""

    def __init__(self) -> None:
        self.rounds = self._idle_rounds = 0
        self.last_report = ""
        self._states: set[int] = set()

    def add_round(self, report: str, state: int, is_closer: bool | None) -> None:
        """`state` stands for the files. It decides only if the verifier has not said: edits can be futile,
        and progress can lie outside the workspace."""
        has_advanced = state not in self._states if is_closer is None or not self.rounds else is_closer
        self._idle_rounds = 0 if has_advanced else self._idle_rounds + 1
        self._states.add(state)
        self.rounds, self.last_report = self.rounds + 1, report

    @property
    def has_stalled(self) -> bool:
        return self._idle_rounds >= MAX_IDLE_ROUNDS
