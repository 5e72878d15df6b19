"""Control flow: follows statements in bash's order, carrying every state that the shell may be in.

Each statement is inspected, even one that no run gets to. What such a one leaves behind is thrown away.
"""

import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import ClassVar

from . import nodes
from .arguments import UNKNOWN, any_unknown
from .call import Call, Stdin
from .commands import CommandInspector, StatementContext, text_of
from .expansion import Expander
from .findings import Findings
from .interpreters import RUNS_A_DOWNLOAD
from .limits import Budget, UnreadableError
from .nodes import Statement, Substitution, Word, flatten
from .redirections import cannot_fail
from .state import Outcome, State, States, regardless, union, widen
from .syntax import parse
from .variables import note_setting, note_uses, note_value

_NOWHERE = Outcome((), ())


class Flow:
    def __init__(self, start: str, env: Mapping[str, str]) -> None:
        self.unparsed: str | None = None
        self._start = State(start)
        self._env = env
        self._budget = Budget()
        self._functions: dict[str, Statement] = {}
        self._evaluated: States = ()  # What the latest `eval` left behind.
        self.commands = CommandInspector(start, env, self._budget, self._run_code)

    def follow(self, code: str) -> None:
        statement, self.unparsed = parse(code, self._budget)
        try:
            self._run(statement, (self._start,), StatementContext())
        except UnreadableError as error:
            self.unparsed = self.unparsed or str(error)

    def _run_code(self, call: Call, code: str, like_bash: bool) -> None:
        if UNKNOWN in code:
            call.found.mark_unresolved(
                f"the code that {call.program} runs comes from a variable or a command"
            )
        if code.lstrip().startswith(UNKNOWN) and call.input.is_download:
            call.found.mark_hazard(RUNS_A_DOWNLOAD)
        self._budget.spend(len(code) // 100)
        statement, fault = parse(code.replace(UNKNOWN, "${_}"), self._budget)
        if like_bash:
            self.unparsed = self.unparsed or fault
        else:
            call.found.mark_unresolved(f"{call.program} has a syntax of its own")
        outcome = self._run(statement, (call.state,), StatementContext(call.input, owner=call.found))
        self._evaluated = outcome.either if call.program == "eval" else ()

    def _run(self, statement: Statement, states: States, scope: StatementContext) -> Outcome:
        self._budget.spend(len(states))
        if not states:
            self._run(statement, (self._start._replace(folder=None),), scope)
            return _NOWHERE
        return self._FOLLOWERS[type(statement)](self, statement, states, scope)

    def _command(self, command: nodes.SimpleCommand, states: States, scope: StatementContext) -> Outcome:
        targets = [redirect.target for redirect in command.redirects]
        scope = self._substitute(command.words + targets, states, scope)
        outcomes: list[Outcome] = []
        for state in states:
            self._evaluated = ()
            outcome = self.commands.inspect(command, state, scope)
            outcomes.append(regardless(self._evaluated) if self._evaluated else outcome)
        if command.words and command.words[0].source in self._functions:
            outcomes = [self._call_function(command, states, scope)]
        if not all(map(cannot_fail, command.redirects)):
            outcomes.append(Outcome((), states))
        return _merged(outcomes)

    def _substitute(self, words: Iterable[Word], states: States, scope: StatementContext) -> StatementContext:
        downloads = self.commands.downloads
        for piece in flatten(piece for word in words for piece in word.pieces):
            if isinstance(piece, Substitution):
                self._run(piece.body, states, scope)
        if self.commands.downloads == downloads:
            return scope
        return scope._replace(input=scope.input._replace(is_download=True))

    def _block(self, block: nodes.Block, states: States, scope: StatementContext) -> Outcome:
        outcome = regardless(states)
        for statement in block.statements:
            outcome = self._run(statement, outcome.either, scope)
        return outcome

    def _chain(self, chain: nodes.Chain, states: States, scope: StatementContext) -> Outcome:
        outcome = self._run(chain.first, states, scope)
        for operator, statement in chain.rest:
            entering = outcome.succeeded if operator == "&&" else outcome.failed
            passing = Outcome((), outcome.failed) if operator == "&&" else Outcome(outcome.succeeded, ())
            outcome = _merged([self._branch(statement, entering, states, scope), passing])
        return outcome

    def _branch(
        self, statement: Statement, states: States, otherwise: States, scope: StatementContext
    ) -> Outcome:
        outcome = self._run(statement, states or otherwise, scope)
        return outcome if states else _NOWHERE

    def _pipeline(self, pipeline: nodes.Pipeline, states: States, scope: StatementContext) -> Outcome:
        downloads = self.commands.downloads
        scope = scope._replace(is_forked=True)
        for stage in pipeline.stages:
            self._run(stage, states, scope)
            is_download = scope.input.is_download or self.commands.downloads > downloads
            scope = scope._replace(input=Stdin(is_piped=True, is_download=is_download))
        return regardless(states)

    def _subshell(self, subshell: nodes.Subshell, states: States, scope: StatementContext) -> Outcome:
        inner = scope._replace(in_background=True, is_forked=True) if subshell.in_background else scope
        self._run(subshell.body, states, inner)
        return regardless(states)

    def _negated(self, negated: nodes.Negated, states: States, scope: StatementContext) -> Outcome:
        succeeded, failed = self._run(negated.body, states, scope)
        return Outcome(failed, succeeded)

    def _if(self, statement: nodes.If, states: States, scope: StatementContext) -> Outcome:
        outcomes: list[Outcome] = []
        remaining = states
        for condition, body in statement.branches:
            chosen, remaining = self._branch(condition, remaining, states, scope)
            outcomes.append(self._branch(body, chosen, states, scope))
        return _merged([*outcomes, self._branch(statement.otherwise, remaining, states, scope)])

    def _case(self, case: nodes.Case, states: States, scope: StatementContext) -> Outcome:
        self._heading(case, f"case {text_of(case.words[:1])}", case.words, states, scope)
        for body in case.bodies:  # One may fall through to the next.
            states = union(states, self._run(body, states, scope).either)
        return regardless(states)

    def _for(self, loop: nodes.For, states: States, scope: StatementContext) -> Outcome:
        name = loop.variable.source
        words = (loop.variable, *loop.values)
        found = self._heading(
            loop, f"for {name} in {text_of(loop.values)}".removesuffix(" in "), words, states, scope
        )
        note_setting(found, name, self._env)
        ends: list[States] = []
        for state in states:
            values = Expander(state, self._env, self._budget).arguments(loop.values)
            note_value(found, " ".join(values))
            current = (state,)
            if values and len(values) <= self._budget.rounds and not any_unknown(values):
                self._budget.rounds -= len(values)
                for value in values:
                    current = self._run(loop.body, _assigning(current, name, value), scope).either or current
            else:
                self.commands.call(found, state, scope).opens(values)
                current = self._repeat(loop.body, _assigning(current, name, UNKNOWN), scope)
            ends.append(current)
        return regardless(union(*ends))

    def _while(self, loop: nodes.While, states: States, scope: StatementContext) -> Outcome:
        return regardless(self._repeat(loop.body, states, scope))

    def _repeat(self, body: Statement, states: States, scope: StatementContext) -> States:
        """Run the body until it leads to no new state. What keeps changing becomes unknown, so this ends."""
        while not set(after := self._run(body, states, scope).either) <= set(states):
            folders = {state.folder for state in states}
            after = [each if each.folder in folders else each._replace(folder=None) for each in after]
            widened = widen((*states, *after))
            if set(widened) == set(states):
                break
            states = widened
        return states

    def _heading(
        self, node: Statement, text: str, words: Sequence[Word], states: States, scope: StatementContext
    ) -> Findings:
        self._substitute(words, states, scope)
        found = self.commands.findings_of(node, text, scope)
        for state, word in itertools.product(states, words):
            note_uses(found, word, state)
        return found

    def _function(self, function: nodes.Function, states: States, scope: StatementContext) -> Outcome:
        found = self.commands.findings_of(function, f"{function.name}()", scope)
        found.mark_not_read_only("it defines a function, which can change what a name runs")
        self._functions[function.name] = function.body
        self._run(function.body, states, scope._replace(functions=(function.name,), is_forked=False))
        return regardless(states)

    def _call_function(
        self, command: nodes.SimpleCommand, states: States, scope: StatementContext
    ) -> Outcome:
        name = command.words[0].source
        if name not in scope.functions:
            inner = scope._replace(functions=(*scope.functions, name), is_forked=False)
            return regardless(self._run(self._functions[name], states, inner).either or states)
        if scope.is_forked:
            found = self.commands.findings_of(command, name, scope)
            found.mark_hazard("starts copies of itself without end")
        return regardless(states)

    def _redirected(
        self, statement: nodes.RedirectedStatement, states: States, scope: StatementContext
    ) -> Outcome:
        before = self._command(statement.redirects, states, scope)
        inner = scope._replace(input=Stdin(is_piped=True, is_download=scope.input.is_download))
        outcome = self._run(statement.body, states, inner)
        may_fail = not all(map(cannot_fail, statement.redirects.redirects))
        return _merged([outcome, Outcome((), before.failed if may_fail else ())])

    _FOLLOWERS: ClassVar[dict[type, Callable[..., Outcome]]] = {
        nodes.Block: _block,
        nodes.Case: _case,
        nodes.Chain: _chain,
        nodes.SimpleCommand: _command,
        nodes.For: _for,
        nodes.Function: _function,
        nodes.If: _if,
        nodes.Negated: _negated,
        nodes.Pipeline: _pipeline,
        nodes.RedirectedStatement: _redirected,
        nodes.Subshell: _subshell,
        nodes.While: _while,
    }


def _merged(outcomes: Sequence[Outcome]) -> Outcome:
    if len(outcomes) == 1:
        return outcomes[0]
    return Outcome(union(*(each.succeeded for each in outcomes)), union(*(each.failed for each in outcomes)))


def _assigning(states: States, name: str, value: str) -> States:
    return union(state.assigning(name, value) for state in states)
