"""Analysis of sed, whose scripts can write files and run commands."""

import re

from .call import Call
from .limits import MAX_PATH
from .options import Options, find_option

VALUED = "-e --expression -l --line-length"


def _delimited(delimiter: str) -> str:
    # Versions differ on whether a delimiter in brackets ends the pattern, so such a script is not matched.
    brackets = rf"\[\^?+\]?+(?>(?:\[:[a-z]+:\]|(?!{delimiter}|\[[:.=])[^\]\n])*)\]"
    return rf"(?>(?:\\.|{brackets}|(?!{delimiter})[^\\\[\n])*){delimiter}"


_ADDRESS = rf"(?:[+~]?[0-9]++(?:~[0-9]++)?|\$|/{_delimited('/')}[IM]*+)"
_SUBSTITUTE = rf"s(?P<d>[/|#,:@!%_~]){_delimited('(?P=d)')}(?>(?:\\.|(?!(?P=d))[^\\\n])*)(?P=d)[gpiImM0-9]*+"
_COMMAND = rf"(?:{_SUBSTITUTE}|[qQl] *+[0-9]*+|[pPdDnNgGhHxz=}}])(?= *+(?:[;\n}}]|\Z))"
_PRINTING_STEP = rf"[\s;]*+(?:{_ADDRESS}(?: *, *{_ADDRESS})?)? *+!? *+(?:\{{|{_COMMAND})[\s;]*+"


def inspect(call: Call, options: Options) -> None:
    has_script = options.has("-e --expression -f --file")
    scripts = options.values("-e --expression") if has_script else options.operands[:1]
    files = options.operands if has_script else options.operands[1:]
    if option := find_option(call.args, "-i -I --in-place", VALUED):
        call.found.mark_not_read_only(f"sed {option} changes files")
        if scripts == [""]:  # BSD's `-i ''`.
            scripts, files = files[:1], files[1:]
        call.destroys(files, follows_links=options.has("--follow-symlinks"))
    call.opens(files)
    if not scripts or not all(map(_only_prints, scripts)):
        call.found.mark_not_read_only("the sed script may write a file or run a command")
        call.may_open(script.split()[-1] for script in scripts if script.split())
        if any(
            re.search(r"(?<![a-zA-Z])[gpiI]*e[gpiI]*(?![a-zA-Z])", script[:MAX_PATH]) for script in scripts
        ):
            call.found.mark_unresolved("the sed script may run a command")


def _only_prints(script: str) -> bool:
    step = re.compile(_PRINTING_STEP)
    at = 0
    while len(script) <= MAX_PATH and (match := step.match(script, at)):
        at = match.end()
    return at == len(script)
