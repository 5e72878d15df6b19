"""The shell's state between commands: directory and variables. After a branch there are several."""

from collections.abc import Iterable
from typing import NamedTuple

from .arguments import UNKNOWN
from .limits import MAX_STATES


class State(NamedTuple):
    folder: str | None  # None if the text does not show it.
    variables: frozenset[tuple[str, str]] = frozenset()  # Those that the script itself has set.
    previous: str | None = None  # Where `cd -` goes.
    pushed: tuple[str | None, ...] = ()  # Where `popd` goes.

    def value_of(self, name: str) -> str | None:
        return next((value for known, value in self.variables if known == name), None)

    def assigning(self, name: str, value: str) -> "State":
        others = {pair for pair in self.variables if pair[0] != name}
        return self._replace(variables=frozenset({*others, (name, value)}))


States = tuple[State, ...]  # Empty where no run of the script gets to.


class Outcome(NamedTuple):
    succeeded: States
    failed: States

    @property
    def either(self) -> States:
        return self.succeeded if self.succeeded is self.failed else union(self.succeeded, self.failed)


def regardless(states: States) -> Outcome:
    return Outcome(states, states)


def union(*groups: Iterable[State]) -> States:
    states = tuple(dict.fromkeys(state for group in groups for state in group))
    return states if len(states) <= MAX_STATES else widen(states)


def widen(states: States) -> States:
    """Few states that cover all of these: what they disagree on becomes unknown."""
    agreed = frozenset.intersection(*(state.variables for state in states))
    disputed = {(name, UNKNOWN) for state in states for name, _ in state.variables - agreed}
    folders = list(dict.fromkeys(state.folder for state in states))
    if len(folders) > MAX_STATES:
        folders = list(dict.fromkeys([*folders[: MAX_STATES - 1], None]))
    return tuple(State(folder, agreed | disputed) for folder in folders)
