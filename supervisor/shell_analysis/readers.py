"""Read-only programs, and the arguments with which they do more than read."""

import re
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

from . import find, searches, sed
from .arguments import UNKNOWN, any_unknown
from .call import Call
from .interpreters import unversioned
from .options import Options, find_option, other_options, parse_options, word_set


class Reader(NamedTuple):
    # What its operands are: files that it opens or only lists, other names, or text that it only prints.
    operands: Literal["files", "listed", "names", "text"] = "files"
    valued: str = ""  # Options whose value is no file.
    reads: str = ""  # Options whose value is a file that it opens.
    writes: str = ""  # Options whose value is a file that it overwrites.
    unsafe: str = ""  # Options that change something, run a program, or open files that go unnamed.
    check: Callable[[Call, Options], None] | None = None


def _second_operand_is_written(call: Call, options: Options) -> None:
    if options.operands[1:] not in ([], ["-"]):
        call.found.mark_not_read_only(f"{call.program} writes to its second file")
        call.destroys(options.operands[1:], follows_links=True)


def _date(call: Call, options: Options) -> None:
    if not all(operand.startswith("+") for operand in options.operands):
        call.found.mark_not_read_only("date with an operand sets the clock")


def _no_operands(call: Call, options: Options) -> None:
    if options.operands:
        call.found.mark_not_read_only(f"{call.program} with an operand changes a setting")


def _printf(call: Call, _: Options) -> None:
    template = next((argument for argument in call.args if argument != "--"), "")
    if template.startswith("-v") or UNKNOWN in template or re.search(r"%[^a-zA-Z%]*[hjlLtz]*n", template):
        call.found.mark_not_read_only("printf may set a variable")


def _test(call: Call, _: Options) -> None:
    # A subscript in a variable's name is evaluated, and inside [[ ]] so are both sides of a comparison.
    numbers = [
        side
        for at, argument in enumerate(call.args)
        if call.program == "[[" and argument in word_set("-eq -ne -lt -le -gt -ge")
        for side in call.args[max(at - 1, 0) : at + 2 : 2]
    ]
    if "-v" in call.args or "-R" in call.args or not all(number.isdigit() for number in numbers):
        call.found.mark_not_read_only(f"{call.program} evaluates an operand, which can run a command")


def _set(call: Call, options: Options) -> None:
    harmless = all(name in word_set("-e -u -x -o") for name, _ in options.given) and not options.operands
    modes = options.values("-o")
    if not call.args or not harmless or not word_set("pipefail errexit nounset xtrace").issuperset(modes):
        call.found.mark_not_read_only("set prints variables or changes how later commands are read")


def _ps(call: Call, options: Options) -> None:
    if options.has("-E") or any("e" in operand for operand in options.operands):
        call.found.mark_not_read_only("ps may print environments, which hold credentials")


def _jq(call: Call, _: Options) -> None:
    options = parse_options(call.args, "--indent", pairs="--arg --argjson --slurpfile --rawfile")
    call.opens([*options.operands[1:], *options.values("--slurpfile --rawfile")[1::2]])
    if any(
        re.search(r"(?<![.\w])(env|import|include)\b|\bENV\b", operand) for operand in options.operands[:1]
    ):
        call.found.mark_not_read_only("jq may print the environment, which holds credentials")


_FILES, _NAMES, _TEXT = Reader(), Reader("names"), Reader("text")
_CHECKSUM = Reader(valued="-a", unsafe="-c --check")
_GREP = Reader("names", searches.GREP_VALUED, reads="-f --file", check=searches.grep)
_HEAD = Reader(valued="-n --lines -c --bytes")
_TEST = Reader("names", check=_test)

READERS = {
    **dict.fromkeys(word_set("cat cmp column comm expand fmt fold hexdump join nl od paste rev"), _FILES),
    **dict.fromkeys(word_set("cksum strings tac unexpand zcat"), _FILES),
    **dict.fromkeys(
        word_set("arch basename df dirname expr free getconf groups id locale nproc pgrep"), _NAMES
    ),
    **dict.fromkeys(
        word_set("pwd readlink realpath seq sleep tr tty type uname uptime which whoami"), _NAMES
    ),
    **dict.fromkeys(("ls", "stat"), Reader("listed")),
    **dict.fromkeys(word_set(": echo exit false true"), _TEXT),
    **dict.fromkeys(word_set("b2sum md5sum sha1sum sha256sum sha512sum shasum"), _CHECKSUM),
    **dict.fromkeys(("egrep", "fgrep", "grep"), _GREP),
    **dict.fromkeys(("[", "[[", "test"), _TEST),
    "base64": Reader(valued="-w --wrap", writes="-o --output"),
    "command": _NAMES,  # With -v; otherwise it is a wrapper.
    "cut": Reader(valued="-b -c -d --delimiter -f --fields"),
    "date": Reader("names", "-d --date -r --reference -I", "-f --file", unsafe="-s --set", check=_date),
    "diff": Reader(valued=searches.DIFF_VALUED, unsafe="-l --paginate", check=searches.diff),
    "du": Reader("listed", "-d --exclude -X --exclude-from", unsafe="--files0-from"),
    "file": Reader("listed", "-e -F -P", "-m --magic-file", unsafe="-C --compile -f --files-from -z -Z -p"),
    "find": Reader("names", check=find.inspect),
    "head": _HEAD,
    "hostname": Reader("names", unsafe="-F --file -b --boot", check=_no_operands),
    "jq": Reader("names", unsafe="-f --from-file -L --library-path --run-tests", check=_jq),
    "printf": Reader("text", check=_printf),
    "ps": Reader("names", "-o -p -u -U -C --sort --format", check=_ps),
    "rg": Reader(
        "names",
        searches.RG_VALUED,
        reads="-f --file --ignore-file",
        unsafe="--pre --hostname-bin -z --search-zip",
        check=searches.rg,
    ),
    "sed": Reader("names", sed.VALUED, reads="-f --file", unsafe="-f --file", check=sed.inspect),
    "set": Reader("names", "-o", check=_set),
    "sort": Reader(
        valued="-k --key -t --field-separator -S --buffer-size",
        writes="-o --output",
        unsafe="--compress-program --files0-from -T --temporary-directory",
    ),
    "tail": _HEAD,
    "tree": Reader("listed", "-I -P", writes="-o", unsafe="-R --fromfile --fromtabfile --hintro --houtro"),
    "uniq": Reader(
        valued="-f --skip-fields -s --skip-chars -w --check-chars", check=_second_operand_is_written
    ),
    "wc": Reader(unsafe="--files0-from"),
    "xxd": Reader(valued="-c -g -l -o -s -n", check=_second_operand_is_written),
}


def read(call: Call) -> bool:
    """Inspect a program that reads. False if it is not one."""
    reader = READERS.get(call.program)
    if reader is None:
        return False
    if not call.args and not reader.check:
        return True
    valued = f"{reader.valued} {reader.reads} {reader.writes}"
    options = parse_options(call.args, valued)
    # tree takes values from the next arguments, so its bundles go on after an option that has one.
    bundled = "" if call.program == "tree" else valued
    if option := find_option(call.args, reader.writes, bundled):
        call.found.mark_not_read_only(f"{call.program} {option} writes a file")
        call.destroys(options.values(reader.writes), follows_links=True)
    if option := find_option(call.args, reader.unsafe, bundled):
        call.found.mark_not_read_only(f"{call.program} {option} does more than read what it names")
    if reader.check:
        reader.check(call, options)
    if reader.operands != "text" and any_unknown(call.args):
        call.found.mark_not_read_only(f"the arguments of {call.program} are not all known")
    call.opens(options.values(f"{reader.reads} {reader.writes}"))
    call.lists(options.operands if reader.operands == "listed" else ())
    if reader.operands == "files":
        call.opens(options.operands)
        call.opens(operand[1:] for operand in options.operands if operand.startswith("@"))
        call.may_open(other_options(call.args, reader.valued))
    return True


_VERSION_FLAGS = {
    **dict.fromkeys(word_set("bash cc clang cmake gcc make"), "--version"),
    **dict.fromkeys(word_set("node perl ruby"), "--version -v"),
    **dict.fromkeys(word_set("pip python uv"), "--version -V"),
    "java": "--version -version",
}
_LISTINGS = {"pip": r"freeze|list( --format[= ]\w+| -e| --editable)*|show( -f| --files)?( \w[\w.-]*)*"}
_MAX_WORDS = 20


def is_info_query(program: str, args: Sequence[str]) -> bool:
    """Whether the call only prints a version, or lists what is installed.

    Not for cargo, go, npm or yarn: a repository can choose the program that answers, or the server to ask.
    """
    name = unversioned(program)
    if len(args) == 1 and args[0] in word_set(_VERSION_FLAGS.get(name, "")):
        return True
    return (
        name in _LISTINGS and len(args) <= _MAX_WORDS and bool(re.fullmatch(_LISTINGS[name], " ".join(args)))
    )
