"""Shell builtins that change the shell itself: its working directory and its variables."""

import itertools
import os
from collections.abc import Mapping, Sequence

from . import disk
from .arguments import UNKNOWN
from .call import Call
from .options import is_option, parse_options, word_set
from .state import Outcome, State, regardless
from .variables import assign, is_assignment, name_in, note_setting, note_value

DECLARING = word_set("declare export local readonly typeset")
_MOVING = word_set("cd pushd popd")
_SETTING = word_set("getopts let mapfile printf read readarray unset")
_REDEFINING = word_set("alias enable hash")
_PREFIXES = word_set("builtin command time")


class Builtins:
    def __init__(self, env: Mapping[str, str]) -> None:
        self._env = env
        self._made: set[str] = set()  # Folders that do not exist yet, but will when a `cd` needs them.
        self.visited: dict[str, None] = {}

    def inspect(self, call: Call, words: Sequence[str]) -> Outcome | None:
        """Inspect assignments, `read` or a plain `cd`, which no table of programs has. Otherwise None."""
        if all(map(is_assignment, words)):
            for assignment in words:
                note_setting(call.found, assignment.partition("=")[0].removesuffix("+"), self._env)
                note_value(call.found, assignment)
            return regardless((_assigning(call.state, words),))
        if words[0] in _MOVING:
            call.found.spell(words)
            return self._move(call, words[0], words[1:])
        if words[0] == "read" or list(words[:2]) == ["IFS=", "read"]:
            call.found.spell(words)
            options = parse_options(words[words.index("read") + 1 :], "-a -d -i -n -N -p -t -u", leading=True)
            for name in [
                *options.operands,
                *options.values("-a"),
                *(n for n, _ in options.given if UNKNOWN in n),
            ]:
                note_setting(call.found, name, self._env)
                note_value(call.found, name)
            return regardless((_forgetting(call.state, [*options.operands, *options.values("-a")]),))
        return None

    def outcome(self, call: Call, words: Sequence[str]) -> Outcome:
        """What any other command leaves behind."""
        rest = itertools.dropwhile(lambda word: word in _PREFIXES or is_assignment(word), words)
        program, *args = list(rest) or [""]
        state = call.state
        if program in _MOVING:
            return self._move(call, program, args)
        if program == "exit":
            return Outcome((), ())
        if program in _REDEFINING and args:
            call.found.mark_unresolved(f"{program} can change what a name runs")
        if program in DECLARING or program in _SETTING or program in ("test", "[", "[["):
            for argument in args if program != "printf" or "-v" in args else ():
                note_value(call.found, argument)
        if program in DECLARING:
            state = _assigning(state, [argument for argument in args if is_assignment(argument)])
        elif program in _SETTING and (program != "printf" or "-v" in args):
            state = _forgetting(state, args)
        elif program == "mkdir":
            self._made.update(os.path.normpath(path) for path in map(call.locate, args) if path)
        return regardless((state,))

    def _move(self, call: Call, program: str, args: Sequence[str]) -> Outcome:
        state = call.state
        if program == "popd":
            folder = state.pushed[-1] if state.pushed and not args else None
            pushed = state.pushed[:-1]
        else:
            folder = self._destination(call, program, args)
            pushed = (*state.pushed, state.folder) if program == "pushd" else state.pushed
        if folder is None:
            call.found.mark_not_read_only(f"it is not known where {program} goes")
        else:
            self.visited[folder] = None
        moved = State(folder, state.variables, state.folder, pushed)
        is_certain = folder is not None and (folder in self._made or disk.is_folder(folder))
        return Outcome((moved,), () if is_certain else (state,))

    def _destination(self, call: Call, program: str, args: Sequence[str]) -> str | None:
        flags, operands = parse_options(args, leading=True)
        if len(operands) > 1 or any(name not in ("-L", "-P") for name, _ in flags):
            return None
        if program == "pushd" and (not operands or operands[0].startswith("+") or is_option(operands[0])):
            return None
        target = operands[0] if operands else call.state.value_of("HOME") or self._env.get("HOME", UNKNOWN)
        if target == "-":
            return call.state.previous
        searches = self._env.get("CDPATH") or call.state.value_of("CDPATH")
        path = call.locate(target)
        if path is None or (searches and target.partition("/")[0] not in ("", ".", "..")):
            return None
        logical = os.path.normpath(path)  # By default `..` undoes the last name, even if that is a link.
        is_physical = flags[-1:] == [("-P", None)] or (disk.is_folder(path) and not disk.is_folder(logical))
        return disk.resolve(path) if is_physical else logical


def _assigning(state: State, assignments: Sequence[str]) -> State:
    for assignment in assignments:
        state = assign(state, assignment)
    return state


def _forgetting(state: State, words: Sequence[str]) -> State:
    return _assigning(state, [f"{name}={UNKNOWN}" for name in map(name_in, words) if name.isidentifier()])
