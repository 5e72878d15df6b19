"""The files that a git subcommand may open."""

from collections.abc import Sequence

from . import searches
from .call import Call
from .options import listed, other_options, parse_options

# Subcommands that only look up their operands, with the options whose value they do open.
_LOOK_UP_NAMES = {
    **dict.fromkeys(listed("branch check-attr check-ignore ls-files ls-tree remote rev-parse status"), ""),
    "config": "-f --file",
    "tag": "-F --file",
}
_HISTORY = "--grep --author --format --pretty --exclude -S -G"
# Options whose value is text.
_TEXT = {
    **dict.fromkeys(("commit", "merge", "notes", "stash"), "-m --message --author --trailer"),
    **dict.fromkeys(("log", "show"), _HISTORY),
    "clean": "-e --exclude",
}
_EXCLUSIONS = (":!", ":^", ":(exclude)")
_SUMMARIES = "--stat --numstat --shortstat --name-only --name-status --quiet"


def note_paths(call: Call, subcommand: str, args: Sequence[str]) -> None:
    if subcommand == "grep":
        _grep(call, args)
    elif (files := _LOOK_UP_NAMES.get(subcommand)) is not None:
        call.opens(parse_options(args, files).values(files))
    elif not (subcommand == "rm" and "--cached" in args):
        text = _TEXT.get(subcommand, "")
        options = parse_options(args, text)
        words = [*options.operands, *other_options(args, text)]
        call.may_open(word for word in words if not word.startswith(_EXCLUSIONS))
        # Given two paths of which one is outside the repository, git diff acts as with --no-index.
        leaves = len(options.operands) == 2 and any(path.startswith(("/", "..")) for path in options.operands)
        is_summary = options.has_exactly(_SUMMARIES) and not options.has("-p -u -U --patch --unified")
        if subcommand == "diff" and (leaves or options.has("--no-index")) and not is_summary:
            call.sweeps(options.operands)


def _grep(call: Call, args: Sequence[str]) -> None:
    options = parse_options(args, "-e -f -A -B -C -m --max-depth")
    paths = [path for path in searches.searched(options) if not path.startswith(_EXCLUSIONS)]
    call.may_open([*paths, *options.values("-f")])
    is_limited = options.has_exactly("-l -L -c -q --name-only --count") or searches.only_source(paths)
    names_only_files = paths and all(
        "." in path and "*" not in path and not call.is_folder(path) for path in paths
    )
    if not is_limited and not names_only_files:
        call.sweeps(paths if paths and all(map(call.is_folder, paths)) else ["."])
