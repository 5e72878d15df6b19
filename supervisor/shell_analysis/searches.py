"""Analysis of grep, rg and diff: which files they open, and when they print whole directories."""

from collections.abc import Sequence

from .call import Call
from .options import Options

_SHARED = "-e --regexp -A --after-context -B --before-context -C --context -m --max-count"
GREP_VALUED = f"{_SHARED} -d --directories -D --devices --include --exclude --exclude-dir --exclude-from"
RG_VALUED = (
    f"{_SHARED} -g --glob --iglob -t --type -T --type-not --type-add -r --replace -d --max-depth -E "
    "--encoding -j --threads -M --max-columns --max-filesize --color --colors --sort --sortr --engine"
)
DIFF_VALUED = "-x --exclude -I --ignore-matching-lines -L --label -U -C -W -F"


def searched(options: Options) -> Sequence[str]:
    """The operands, less the pattern."""
    return options.operands if options.has("-e --regexp -f --file") else options.operands[1:]


def grep(call: Call, options: Options) -> None:
    call.opens(paths := searched(options))
    if options.has("-r -R --recursive --dereference-recursive -d --directories"):
        call.sweeps(paths or ["."])


def rg(call: Call, options: Options) -> None:
    if options.has_exactly("--files --type-list"):
        call.lists(options.operands)
    else:
        call.opens(paths := searched(options))
        call.sweeps(paths or ["."])


def diff(call: Call, options: Options) -> None:
    # Even without -r it compares the files at the top of two folders.
    call.sweeps([*options.operands, *options.values("--from-file --to-file")])
