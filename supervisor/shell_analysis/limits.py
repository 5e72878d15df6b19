"""Limits on the work that one command may cause. Past a limit, the analysis says that it does not know."""

MAX_CHARACTERS = 500_000
MAX_DEPTH = 40  # Of each of: substitutions, compound statements, and commands inside commands.
MAX_TOKENS = 5_000  # Simple commands, operators and keywords. Recovery from errors is quadratic in these.
MAX_STEPS = 50_000  # Pieces of words read, arguments made and statements followed.
MAX_EXPANSIONS = 2_000  # Arguments from one word.
MAX_ENTRIES = 20_000  # Directory entries visited for all of a command's patterns.
MAX_ROUNDS = 200  # Rounds of `for` loops that are followed with the variable's value.
MAX_STATES = 8  # Alternative states of the shell that are kept apart.
MAX_PATH = 1_024  # A longer word is taken for text.

TOO_DEEP = f"it is nested more than {MAX_DEPTH} deep"


class UnreadableError(Exception):
    """The text is not bash, or is past a limit. The message says which."""


class Budget:
    def __init__(self) -> None:
        self._steps = MAX_STEPS
        self.entries = MAX_ENTRIES
        self.rounds = MAX_ROUNDS

    def spend(self, steps: int = 1) -> None:
        self._steps -= steps
        if self._steps < 0:
            raise UnreadableError("it is too intricate to follow")
