"""Analysis of find, whose expression can delete, write and run commands."""

import itertools
import os
from collections.abc import Sequence

from .arguments import UNKNOWN
from .call import Call, Stdin
from .options import Options, word_set

_RUNS = word_set("-exec -execdir -ok -okdir")
_WRITES = word_set("-fls -fprint -fprint0 -fprintf")
_PRINT_FILES = word_set("awk cat egrep fgrep grep head nl rg strings tac tail")
_MAX_ROOTS = 16  # A command is inspected once for each root; past this many, once for an unknown one.


def inspect(call: Call, _: Options) -> None:
    args = list(
        itertools.dropwhile(lambda each: each in word_set("-H -L -P -E -x -s -O1 -O2 -O3 --"), call.args)
    )
    roots = list(itertools.takewhile(lambda each: not each.startswith(("-", "(", "!")), args)) or ["."]
    call.lists(roots)
    rest = iter(args)
    for argument in rest:
        if argument in _RUNS:
            call.found.mark_not_read_only(f"find {argument} runs a program")
            command = list(itertools.takewhile(lambda each: each not in (";", "+"), rest))
            _run(call, command, roots)
            call.sweeps(() if _PRINT_FILES.isdisjoint(command[:1]) else roots)
        elif argument in _WRITES:
            call.found.mark_not_read_only(f"find {argument} writes a file")
            call.destroys(itertools.islice(rest, 1), follows_links=True)
        elif argument == "-delete":
            call.found.mark_not_read_only("find -delete deletes files")
            call.destroys(roots, follows_links="-L" in call.args or "-H" in call.args)
        elif argument == "-files0-from":
            call.found.mark_not_read_only("find -files0-from takes its folders from a file")


def _run(call: Call, command: Sequence[str], roots: Sequence[str]) -> None:
    inner = call._replace(is_plain=False, input=Stdin())
    for root in roots if len(roots) <= _MAX_ROOTS else [UNKNOWN]:
        found = os.path.join(root, UNKNOWN)
        call.run(inner, [word.replace("{}", found) if "{}" in word else word for word in command])
