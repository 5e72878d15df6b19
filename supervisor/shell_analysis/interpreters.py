"""Analysis of shells and interpreters: where the code that they run comes from."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from .arguments import any_unknown, is_computed
from .call import Call
from .options import parse_options

BASH_LIKE = frozenset({"sh", "bash", "rbash", "dash", "ash", "ksh", "mksh", "yash", "zsh"})
OTHER_SHELLS = frozenset({"csh", "tcsh", "fish", "nu", "elvish", "xonsh"})
SOURCING = frozenset({"source", "."})
AWKS = frozenset({"awk", "gawk", "mawk", "nawk"})
WINDOWS_SHELLS = {"cmd": ("/c", "/k", "/r"), "pwsh": ("-command",), "powershell": ("-command",)}
RUNS_A_DOWNLOAD = "runs code straight from a download"
# What lets an awk program write, run something, open a file that goes unnamed, or print the environment.
_AWK_EFFECTS = r"system|getline|ARGV|ENVIRON|SYMTAB|@|\\\r?\n|(?<!\|)\|(?!\|)|\|\|\|"


class Interpreter(NamedTuple):
    code: str = ""  # Options whose value is code, or a subcommand that is followed by code.
    valued: str = ""
    module: str = ""  # The option that names a program to run.


_NODE = Interpreter("-e --eval -p --print eval", "-r --require --import --loader")
_PYTHON = Interpreter("-c", "-W -X", module="-m")

INTERPRETERS = {
    "bun": _NODE,
    "deno": _NODE,
    "elixir": Interpreter("-e --eval"),
    "expect": Interpreter("-c"),
    "groovy": Interpreter("-e"),
    "guile": Interpreter("-c"),
    "ipython": _PYTHON,
    "java": Interpreter(valued="-cp -classpath"),
    "julia": Interpreter("-e --eval -E"),
    "lua": Interpreter("-e", "-l"),
    "luajit": Interpreter("-e", "-l"),
    "node": _NODE,
    "nodejs": _NODE,
    "osascript": Interpreter("-e"),
    "perl": Interpreter("-e -E", "-I -M"),
    "php": Interpreter("-r -R -B -E", "-d -c"),
    "py": _PYTHON,
    "pypy": _PYTHON,
    "python": _PYTHON,
    "r": Interpreter("-e"),
    "rscript": Interpreter("-e"),
    "ruby": Interpreter("-e", "-I -r -C"),
    "tclsh": Interpreter(),
    "ts-node": _NODE,
    "tsx": _NODE,
}


def unversioned(program: str) -> str:
    """`python` for `python3.12` and `python3.13t`."""
    return program if program.isalpha() else re.sub(r"-?[0-9][0-9.]{0,9}[a-z]?$", "", program)


def interpret(call: Call) -> bool:
    """Inspect the code that the call is handed. False if it is no shell or interpreter."""
    name = unversioned(call.program)
    if name in BASH_LIKE or name in OTHER_SHELLS:
        _shell(call, like_bash=name in BASH_LIKE)
    elif name in SOURCING:
        _script(call, parse_options(call.args, leading=True).operands, like_bash=True)
    elif name in WINDOWS_SHELLS:
        _windows_shell(call, WINDOWS_SHELLS[name])
    elif name in INTERPRETERS:
        _interpreter(call, INTERPRETERS[name])
    elif name in AWKS:
        _awk(call)
        if _awk_only_prints(call.args):
            return True
    else:
        return False
    call.found.mark_not_read_only(f"{call.program} runs what it is given")
    return True


def _shell(call: Call, like_bash: bool) -> None:
    args = ["-" + argument[1:] if argument.startswith("+") else argument for argument in call.args]
    options = parse_options(args, "-o -O --rcfile --init-file", leading=True)
    operands = options.operands[1:] if options.operands[:1] == ["-"] else options.operands
    if options.has("-c --command") or any(value.endswith("c") for value in options.values("-o -O")):
        code, *parameters = [*options.values("--command"), *operands] or [""]
        _code(call, code, like_bash)
        call.may_open(parameters)
    elif not options.has("--version --help"):
        _script(call, [] if options.has("-s") else operands, like_bash)


def _code(call: Call, code: str, like_bash: bool) -> None:
    if is_computed(code):
        _hidden(call, f"the code that {call.program} runs comes from a variable or a command")
    call.run_code(call, code, like_bash)


def _script(call: Call, operands: Sequence[str], like_bash: bool | None) -> None:
    """Code from a file or from the input. `like_bash` is None if it is no shell code at all."""
    call.may_open(call.args)
    script = operands[0] if operands else "-"
    if script != "-" and not script.startswith(("/dev/", "/proc/")):
        if is_computed(script):
            call.found.mark_unresolved(f"what {call.program} runs comes from a variable or a command")
    elif script not in ("-", "/dev/stdin"):
        _hidden(call, f"{call.program} reads its code from a pipe")
    elif call.input.text is not None and like_bash is not None:
        _code(call._replace(input=call.input._replace(text=None)), call.input.text, like_bash)
    elif not call.input.is_file:
        _hidden(call, f"{call.program} reads its code from its input")


def _hidden(call: Call, reason: str) -> None:
    call.found.mark_unresolved(reason)
    if call.input.is_download:
        call.found.mark_hazard(RUNS_A_DOWNLOAD)


def _windows_shell(call: Call, switches: Sequence[str]) -> None:
    call.found.mark_unresolved(f"{call.program} has a syntax of its own")
    call.may_open(call.args)
    for at, argument in enumerate(call.args):
        if len(argument) > 1 and any(switch.startswith(argument.lower()) for switch in switches):
            _code(call, " ".join(call.args[at + 1 :]).replace("^", ""), like_bash=False)
            return


def _interpreter(call: Call, interpreter: Interpreter) -> None:
    if interpreter.module in call.args[:4] and interpreter.module:
        at = call.args.index(interpreter.module)
        if at + 1 < len(call.args) and not parse_options(call.args[:at], interpreter.valued).operands:
            call.found.mark_not_read_only(f"{call.program} runs what it is given")
            call.run(call._replace(is_plain=False), call.args[at + 1 :])
            return
    options = parse_options(call.args, f"{interpreter.code} {interpreter.valued}", leading=True)
    if options.has(interpreter.code) or not set(options.operands[:1]).isdisjoint(interpreter.code.split()):
        call.found.mark_unresolved(f"{call.program} runs the code in its arguments")
        call.may_open(options.operands)
        if call.program == "perl" and options.has("-i"):
            call.destroys(options.operands, follows_links=False)
    elif options.operands or not options.has("-V -v --version -h --help"):
        _script(call, options.operands, like_bash=None)


def _awk(call: Call) -> None:
    options = parse_options(call.args, "-F -v -f -e -i")
    code = options.values("-e") or ([] if options.has("-f") else options.operands[:1])
    if any(is_computed(text) or "system" in text or "|" in text.replace("||", "") for text in code):
        call.found.mark_unresolved(f"the {call.program} program may run a command")
    files = [operand for operand in options.operands if operand not in code]
    call.opens([*files, *options.values("-f")])
    if "inplace" in options.values("-i"):
        call.destroys(files, follows_links=False)


def _awk_only_prints(args: Sequence[str]) -> bool:
    """`>` compares until there has been a print to redirect. To gawk, a file in /inet is a connection."""
    given, operands = parse_options(args, "-F -v", leading=True)
    if any_unknown(args) or not operands or any(name not in ("-F", "-v") for name, _ in given):
        return False
    program, *files = operands
    return not (
        re.search(_AWK_EFFECTS, program)
        or ">" in program.partition("print")[2]
        or any(file.startswith(("-", "/inet")) for file in files)
    )
