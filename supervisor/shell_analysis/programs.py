"""Dispatch by program: hands an expanded command to the module that knows its program."""

import itertools
import os
from collections.abc import Sequence

from . import git
from .addresses import note_addresses
from .arguments import UNKNOWN, is_computed
from .call import Call
from .families import HAS_SUBCOMMANDS, family_of, program_name
from .hazards import note_hazard
from .interpreters import interpret
from .needs import note_need
from .options import is_option, word_set
from .readers import READERS, is_info_query, read
from .variables import is_assignment, note_environment
from .wrappers import unwrap
from .writers import note_destruction

_SYSTEM_FOLDERS = word_set("/bin /usr/bin /usr/local/bin /sbin /usr/sbin /opt/homebrew/bin")
_OPEN_NO_FILE = word_set(
    "mkdir touch kill pkill wait export unset local declare typeset readonly read return shift"
)
_TEXT_OPTIONS = word_set("--exclude --exclude-dir --ignore --message --title --body")
_NO_ARGUMENT_DECIDES = _OPEN_NO_FILE | word_set(
    "[ [[ test echo printf : true false exit sleep basename dirname"
)


def inspect_program(call: Call, words: Sequence[str]) -> str | None:
    """Add what the command would do to the call's findings, and return its family."""
    call.found.spell(words)
    assignments = list(itertools.takewhile(is_assignment, words))
    if assignments:
        call, words = note_environment(call, assignments), words[len(assignments) :]
        call.found.spell(words)
    if not words:
        return None
    path, *args = words
    if is_computed(path):
        call.found.mark_unresolved("its program comes from a variable or a command")
    name = program_name(path)
    is_usual = path == name or (os.path.dirname(path) in _SYSTEM_FOLDERS and os.path.basename(path) == name)
    if path != name:
        call.found.spell([name, *args])
    if not is_usual:
        call.found.mark_not_read_only(f"{path} is not known to only read")
        call.opens([path] if "/" in path else [])
    call = call._replace(program=name, args=args, is_plain=call.is_plain and is_usual)
    family = _dispatch(call, name if is_usual else path)
    # A program with a space in its name could pass for another's subcommand.
    return None if assignments or len(path.split()) != 1 else family


def _dispatch(call: Call, program: str) -> str | None:
    if call.program == "git":
        subcommand = git.inspect(call)
        return subcommand and f"{program} {subcommand}"
    if call.program.startswith("git-"):
        call.run(call._replace(is_plain=False), ["git", call.program.removeprefix("git-"), *call.args])
        call.found.mark_not_read_only(f"{call.program} is not known to only read")
        return None
    if call.program not in READERS:
        note_hazard(call)
        note_need(call)
    if is_info_query(program, call.args):
        return None
    if unwrap(call) or interpret(call):
        return None
    if call.program not in _NO_ARGUMENT_DECIDES and _is_undecided(call):
        call.found.mark_unresolved(f"an argument of {call.program} comes from a variable or a command")
    if read(call):
        return None if call.found.not_a_read else family_of(program, call.args)
    call.found.mark_not_read_only(f"{call.program} is not known to only read")
    note_destruction(call)
    note_addresses(call)
    if call.program not in _OPEN_NO_FILE:
        call.may_open(_without_text(call.args))
    return family_of(program, call.args)


def _is_undecided(call: Call) -> bool:
    """Whether a rule could miss it because its options or its subcommand do not show."""
    has_subcommands = call.program in HAS_SUBCOMMANDS
    operands = 2 if has_subcommands else 1
    for argument in call.args:
        if argument.lstrip("-").startswith(UNKNOWN) or (has_subcommands and is_computed(argument)):
            return True
        operands -= not is_option(argument)
        if not operands:
            break
    return False


def _without_text(args: Sequence[str]) -> list[str]:
    pairs = itertools.pairwise(["", *args])
    return [each for before, each in pairs if _TEXT_OPTIONS.isdisjoint((before, each.partition("=")[0]))]
