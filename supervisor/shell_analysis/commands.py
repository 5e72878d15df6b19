"""Inspecting a simple command: expanding its words and redirections, and recording the findings."""

import itertools
import string
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from . import redirections
from .addresses import DOWNLOADERS
from .call import Call, Stdin
from .expansion import Expander
from .findings import Findings
from .launchers import tool_family
from .limits import MAX_DEPTH, TOO_DEEP, Budget, UnreadableError
from .nodes import Redirect, SimpleCommand, Word
from .programs import inspect_program
from .shell_builtins import DECLARING, Builtins
from .state import Outcome, State, regardless
from .variables import assign, is_assignment, note_uses

_NEEDS_NO_QUOTES = frozenset(string.ascii_letters + string.digits + "_-+.,/:@%=")


class StatementContext(NamedTuple):
    """What surrounds a statement."""

    input: Stdin = Stdin()
    owner: Findings | None = None  # The part of the wrapper whose code this is. It takes all the findings.
    in_background: bool = False
    is_forked: bool = False  # It runs alongside the function around it.
    functions: tuple[str, ...] = ()  # Those whose bodies it is in.


class CommandInspector:
    def __init__(
        self, start: str, env: Mapping[str, str], budget: Budget, run_code: Callable[[Call, str, bool], None]
    ) -> None:
        self.downloads = 0  # How many calls of a downloader have been seen so far.
        self._start = start
        self._env = env
        self._budget = budget
        self._run_code = run_code
        self.builtins = Builtins(env)
        self._depth = 0
        # By the identity of a statement, which is kept here so that no other can take over that identity.
        self._findings: dict[int, tuple[object, Findings]] = {}

    @property
    def findings(self) -> list[Findings]:
        return [found for _, found in self._findings.values()]

    def findings_of(self, node: object, text: str, scope: StatementContext) -> Findings:
        if scope.owner:
            scope.owner.spellings[text] = None
            return scope.owner
        if id(node) not in self._findings:
            self._findings[id(node)] = node, Findings(text)
        return self._findings[id(node)][1]

    def call(self, found: Findings, state: State, scope: StatementContext) -> Call:
        return Call(
            "", (), state, scope.input, found, self._start, not scope.owner, self._run, self._run_code
        )

    def inspect(self, command: SimpleCommand, state: State, scope: StatementContext) -> Outcome:
        words = self._expand(command.words, state)
        text = text_of(command.words)
        found = self.findings_of(command, text, scope) if text else Findings("")
        call = self._redirect(self.call(found, state, scope), command, scope)
        runs_nothing = not text or text.startswith("((")
        outcome = regardless((state,)) if runs_nothing else self._invoke(call, command, words, scope)
        for word in command.words:
            note_uses(found, word, state)
        if scope.in_background:
            found.mark_not_read_only("it goes on running in the background")
        return outcome

    def _invoke(
        self, call: Call, command: SimpleCommand, words: Sequence[str], scope: StatementContext
    ) -> Outcome:
        # Only the text decides what is an assignment: neither `"a=b"` nor a variable that holds it is one.
        prefix = sum(1 for _ in itertools.takewhile(_assigns, command.words))
        if words[prefix:] and is_assignment(words[prefix]):
            call.found.mark_not_read_only(f"{words[prefix]} is not known to only read")
        if outcome := self.builtins.inspect(call, words):
            return outcome
        family = self._inspect_program(call, words)
        if not scope.owner:
            call.found.families.add(family)
            call.found.tools.add(tool_family(words))
        return self.builtins.outcome(call, words)

    def _redirect(self, call: Call, command: SimpleCommand, scope: StatementContext) -> Call:
        """Inspect the redirections, and return the call with the input that they leave it."""
        for redirect in command.redirects:
            expander = Expander(call.state, self._env, self._budget)
            is_document = redirect.operator in redirections.DOCUMENTS
            targets = (
                [expander.string(redirect.target)] if is_document else expander.arguments([redirect.target])
            )
            writes = redirections.writes_a_file(redirect, targets)
            found = call.found
            if writes or (not found.text and not _is_inert(redirect)):
                found = self.findings_of(redirect, _text_of_redirect(redirect), scope)
            note_uses(found, redirect.target, call.state)
            if writes:
                redirections.note_write(call._replace(found=found), redirect, targets)
            else:
                call = call._replace(
                    input=redirections.note_other(call._replace(found=found), redirect, targets)
                )
        return call

    def _expand(self, words: Sequence[Word], state: State) -> list[str]:
        expander = Expander(state, self._env, self._budget)
        assignments: list[str] = []
        assigned = state
        # Each sees those before it; the arguments see none.
        for word in itertools.takewhile(_assigns, words):
            assignments.append(Expander(assigned, self._env, self._budget).string(word))
            assigned = assign(assigned, assignments[-1])
            self._budget.spend(len(assigned.variables) // 10)
        rest = words[len(assignments) :]
        if rest and rest[0].source in DECLARING:
            return assignments + [expander.string(word) for word in rest]
        return [*assignments, *expander.arguments(rest)]

    def _run(self, call: Call, words: Sequence[str]) -> None:
        self._inspect_program(call, words)

    def _inspect_program(self, call: Call, words: Sequence[str]) -> str | None:
        self._budget.spend(1 + len(words) + sum(map(len, words)) // 100)
        if self._depth >= MAX_DEPTH:
            raise UnreadableError(TOO_DEEP)
        program = next(itertools.dropwhile(is_assignment, words), "")
        self.downloads += program.rpartition("/")[2] in DOWNLOADERS
        self._depth += 1
        try:
            return inspect_program(call, words)
        finally:
            self._depth -= 1


def text_of(words: Sequence[Word]) -> str:
    return " ".join(_without_needless_quotes(word, is_first=not n) for n, word in enumerate(words))


def _without_needless_quotes(word: Word, is_first: bool) -> str:
    literal = word.literal
    if not literal or not _NEEDS_NO_QUOTES.issuperset(literal):
        return word.source
    return word.source if is_first and is_assignment(literal) and not _assigns(word) else literal


def _text_of_redirect(redirect: Redirect) -> str:
    return f"{redirect.descriptor}{redirect.operator} {_without_needless_quotes(redirect.target, False)}"


def _assigns(word: Word) -> bool:
    return is_assignment(word.source)


def _is_inert(redirect: Redirect) -> bool:
    is_plain = redirect.descriptor in ("", "1", "2") and redirect.target.source in ("/dev/null", "1", "2")
    return is_plain and "<" not in redirect.operator
