"""Analysis of grep, rg and diff: which files they open, and when they print whole directories."""

from collections.abc import Sequence

from .braces import expand_braces
from .call import Call
from .options import Options, word_set

_SHARED = "-e --regexp -A --after-context -B --before-context -C --context -m --max-count"
GREP_VALUED = f"{_SHARED} -d --directories -D --devices --include --exclude --exclude-dir --exclude-from"
RG_VALUED = (
    f"{_SHARED} -g --glob --iglob -t --type -T --type-not --type-add -r --replace -d --max-depth -E "
    "--encoding -j --threads -M --max-columns --max-filesize --color --colors --sort --sortr --engine"
)
DIFF_VALUED = "-x --exclude -I --ignore-matching-lines -L --label -U -C -W -F"

_NAMES_ONLY = "-l --files-with-matches --files-without-match -c --count -q --quiet"
# Endings of files with code or prose. JSON, YAML and the like are left out: credentials are kept in those.
_SOURCE = word_set(
    "c cc cjs cpp cs css dart ex exs go h hpp hs html java js jsx kt lua md mjs php proto py pyi rb rs rst "
    "scala scss sql svelte swift ts tsx vue zig"
)
_SOURCE_TYPES = _SOURCE | word_set("csharp elixir haskell kotlin markdown python ruby rust typescript")


def searched(options: Options) -> Sequence[str]:
    """The operands, less the pattern."""
    return options.operands if options.has("-e --regexp -f --file") else options.operands[1:]


def only_source(patterns: Sequence[str]) -> bool:
    choices = [choice for pattern in patterns for choice in expand_braces(pattern) or [""]]
    return bool(choices) and all("." in choice and choice.rpartition(".")[2] in _SOURCE for choice in choices)


def grep(call: Call, options: Options) -> None:
    paths = searched(options)
    call.opens(paths)
    recurses = options.has("-r -R --recursive --dereference-recursive -d --directories")
    # A file that no filter matches is searched, unless the first filter is an --include.
    filters = [
        name for name, _ in options.given if name.startswith(("--inc", "--exc")) and "-dir" not in name
    ]
    is_limited = filters[:1] == ["--include"] and only_source(options.values("--include"))
    if recurses and not is_limited and not options.has_exactly(f"{_NAMES_ONLY} -L"):
        call.sweeps(paths or ["."])
        if not options.has("--include") and call.is_plain:  # A later --include outranks an --exclude.
            call.found.passes_over += [value or "" for name, value in options.given if name == "--exclude"]


def rg(call: Call, options: Options) -> None:
    if options.has_exactly("--files --type-list"):
        return
    paths = searched(options)
    call.opens(paths)
    # A glob or a type that matches a hidden file has it searched, even without --hidden.
    globs = [glob for glob in options.values("-g --glob --iglob") if not glob.startswith("!")]
    types = [value or "" for name, value in options.given if name in ("-t", "--type", "--type-add")]
    if globs or types:
        sees_hidden = not _SOURCE_TYPES.issuperset(types) or (bool(globs) and not only_source(globs))
    else:
        sees_hidden = (
            options.has("-. --hidden") or sum(_is_unrestricted(name) for name, _ in options.given) > 1
        )
    if sees_hidden and not options.has_exactly(f"{_NAMES_ONLY} --count-matches"):
        call.sweeps(paths or ["."])


def _is_unrestricted(option: str) -> bool:
    return option in ("-u", "--unrestricted")


def diff(call: Call, options: Options) -> None:
    # Even without -r it compares the files at the top of two folders.
    if not options.has_exactly("-q --brief"):
        call.sweeps([*options.operands, *options.values("--from-file --to-file")])
