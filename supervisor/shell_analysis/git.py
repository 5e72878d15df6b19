"""Analysis of git: its own options and aliases, what each subcommand does, and the files that it opens."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from . import searches
from .addresses import note_addresses
from .arguments import any_unknown, is_computed
from .call import Call
from .hazards import note_hazard
from .needs import note_need
from .options import Forms, Options, find_option, other_options, parse_options, word_set
from .script import GitUse

_READING = word_set(
    "annotate blame cat-file check-attr check-ignore cherry count-objects describe diff diff-files "
    "diff-index diff-tree for-each-ref grep log ls-files ls-tree merge-base name-rev range-diff rev-list "
    "rev-parse shortlog show show-branch show-ref status version whatchanged"
)
# Subcommands that read with one of these actions. The empty one stands for giving none.
_READING_ACTIONS = {
    "bisect": ("log",),
    "notes": ("", "list", "show"),
    "reflog": ("", "show", "list", "exists", "HEAD"),
    "remote": ("", "get-url"),
    "stash": ("list", "show"),
    "submodule": ("", "status"),
    "worktree": ("list",),
}
_FILTERS = "--contains --no-contains --merged --no-merged --points-at"
_LISTING_FLAGS = (
    f"{_FILTERS} -l --list -i --ignore-case --sort --format --color --no-color --column --no-column"
)
_LISTINGS = {
    "branch": f"{_LISTING_FLAGS} -a --all -r --remotes -v --verbose --show-current --abbrev --no-abbrev",
    "tag": f"{_LISTING_FLAGS} -n -0 -1 -2 -3 -4 -5 -6 -7 -8 -9",
}
_CONFIG_QUERIES = "--get --get-all --get-regexp --get-urlmatch -l --list"
_CONFIG_CHANGES = "--add --replace-all --unset --unset-all --rename-section --remove-section -e --edit"

_RUNS = "--exec --upload-pack --receive-pack"
_STRATEGY = "-s --strategy"
# Options with which a subcommand runs a program or writes elsewhere. Its approval does not cover them.
_UNSAFE = {
    "apply": "--unsafe-paths --build-fake-ancestor",
    "cherry-pick": "--strategy",
    "merge": _STRATEGY,
    "pull": _STRATEGY,
    "rebase": _STRATEGY,
    "revert": "--strategy",
    "stash": "--output --ext-diff",
}
_BUILT_IN_STRATEGIES = word_set("ort ours recursive resolve octopus subtree")
UNSAFE_IN_A_READ = "--output --ext-diff --open-files-in-pager --filters --show-signature --help --stdin"

# Subcommands that are followed by a command.
RUNNERS = Forms({True: ["git bisect run", "git submodule foreach"]})
# Options whose value is shell code, by subcommand.
CODE_OPTIONS = {
    **dict.fromkeys(("archive", "clone", "fetch", "ls-remote", "pull", "push"), _RUNS),
    "difftool": "-x --extcmd",
    "filter-branch": "--tree-filter --index-filter --env-filter --msg-filter --commit-filter --setup",
    "rebase": "-x --exec",
}
DISCARDING = Forms(
    {
        True: [
            "git rm|clean|checkout|restore|rebase|prune|filter-branch|filter-repo|update-ref|config",
            "git checkout-index|read-tree|replace|difftool|mergetool|credential",
            "git reset --hard --merge --keep",
            "git switch -f --force --discard-changes -C --force-create",
            "git branch -d -D --delete -f --force -M -C",
            "git tag -d --delete -f --force",
            "git commit --amend",
            "git mv -f --force",
            "git stash drop|clear",
            "git reflog expire|delete|drop",
            "git submodule deinit",
            "git worktree remove|prune",
            "git remote remove|rm|set-url|prune",
            "git gc --prune",
        ]
    }
)
# Subcommands whose harm lies in their options, so that an unknown argument could hide it from a rule.
DECIDED_BY_ARGUMENTS = word_set("push reset clean reflog gc")


def only_reads(subcommand: str, args: Sequence[str]) -> bool:
    if subcommand in _READING:
        return True
    if subcommand in _LISTINGS:
        options = parse_options(args, "--sort --format")
        is_listing = all(name in word_set(_LISTINGS[subcommand]) for name, _ in options.given)
        return is_listing and (not options.operands or options.has_exactly(f"-l --list {_FILTERS}"))
    if subcommand == "config":
        return is_config_query(args)
    operands = parse_options(args).operands
    if subcommand == "stash":  # `git stash -m list` makes a stash.
        operands = args[:1]
    if subcommand == "notes" and args and args[0].startswith("-"):
        return False
    action = "" if not operands or (subcommand == "reflog" and operands[0].isdigit()) else operands[0]
    return action in _READING_ACTIONS.get(subcommand, ())


def is_config_query(args: Sequence[str]) -> bool:
    options = parse_options(args, "-f --file --blob -t --type --default --comment", leading=True)
    if options.has(_CONFIG_CHANGES):
        return False
    is_one_key = len(options.operands) == 1 and "." in options.operands[0]
    return is_one_key or options.has_exactly(_CONFIG_QUERIES) or options.operands[:1] in (["get"], ["list"])


_ELSEWHERE = "--git-dir --work-tree --bare"
VALUED_OPTIONS = (
    "-C -c --git-dir --work-tree --namespace --attr-source --shallow-file --config-env --super-prefix"
)
_HARMLESS = word_set(
    "-C -P --no-pager --no-optional-locks --literal-pathspecs --no-replace-objects --version -v"
)
_OVERRIDDEN_IN_A_READ = word_set("core.attributesfile core.fsmonitor core.hookspath")
_SETTINGS_THAT_RUN = ("pager", "editor", "command", "cmd", "fsmonitor", "helper", "external", "program")


def inspect(call: Call) -> str | None:
    """Inspect a call of git, and return its subcommand if an approval can be remembered by that."""
    own = parse_options(call.args, VALUED_OPTIONS, leading=True)
    subcommand, *args = own.operands or ["version"]
    folders = [value or "" for name, value in own.given if name == "-C"]
    if is_computed(subcommand) or any(
        is_computed(value) for name, value in own.given if value and name != "-C"
    ):
        call.found.mark_unresolved("what git is to do comes from a variable or a command")
    if any_unknown(folders) or (subcommand in DECIDED_BY_ARGUMENTS and any_unknown(args)):
        call.found.mark_unresolved("an argument of git comes from a variable or a command")
    for folder in folders:
        call = call.inside(folder)
    if unusual := [name for name, _ in own.given if name not in _HARMLESS]:
        call.found.mark_not_read_only(f"git {unusual[0]} can change what git runs")
        call = call._replace(is_plain=False)
        _follow_settings(call, own, subcommand, args)
    call = call._replace(args=[subcommand, *args])
    if own.given and own.operands:
        call.found.spell(["git", *call.args])
    note_hazard(call)
    note_need(call)
    note_addresses(call)
    note_paths(call, subcommand, args)
    runs_code = _follow_code(call, subcommand, args)
    is_read = only_reads(subcommand, args)
    if is_read:
        _check_read(call, subcommand, args)
    else:
        call.found.mark_not_read_only(f"git {subcommand} is not known to only read")
    if subcommand not in ("init", "clone"):
        folder = None if own.has(_ELSEWHERE) else call.state.folder
        call.found.uses_git(GitUse(Path(folder) if folder else None))
    is_exact = (
        unusual or runs_code or (call.found.not_a_read if is_read else not _is_usual(call, subcommand, args))
    )
    return None if is_exact or DISCARDING.lookup("git", call.args) else subcommand


def _follow_settings(call: Call, own: Options, subcommand: str, args: Sequence[str]) -> None:
    if own.has("--config-env"):
        call.found.mark_unresolved("git takes a setting from a variable")
    settings = own.values("-c")
    for setting in settings:
        key, _, value = setting.partition("=")
        key = key.lower()
        if key == f"alias.{subcommand.lower()}" and value.startswith("!"):
            call.run_code(call, " ".join([value[1:], *map(shlex.quote, args)]), True)
        elif key == f"alias.{subcommand.lower()}":
            others = [word for other in settings if other != setting for word in ("-c", other)]
            words = value.replace('"', "").replace("'", "").replace("\\", "").split()
            call.run(call, ["git", *others, *words, *args])
        elif key.startswith(("alias.", "pager.")) or key.endswith(_SETTINGS_THAT_RUN):
            call.run_code(call, value.removeprefix("!"), True)
        elif key == "help.autocorrect" or key.startswith("include"):
            call.found.mark_unresolved(f"git -c {key} can change which subcommand runs")


def _follow_code(call: Call, subcommand: str, args: Sequence[str]) -> bool:
    names = CODE_OPTIONS.get(subcommand, "")
    code = parse_options(args, names).values(names)
    if RUNNERS.lookup("git", call.args):
        after_action = parse_options(args, leading=True).operands[1:]
        call._replace(is_plain=False).run_joined(parse_options(after_action, leading=True).operands)
        return True
    for text in code:
        call.run_code(call, text, True)
    return bool(code)


def _check_read(call: Call, subcommand: str, args: Sequence[str]) -> None:
    unsafe = UNSAFE_IN_A_READ + (" -O" if subcommand == "grep" else "")
    if option := find_option([each for each in args if each != "--filter"], unsafe, "-e -f"):
        call.found.mark_not_read_only(f"git {subcommand} {option} does more than read what it names")
        call.destroys(parse_options(args, "--output").values("--output"), follows_links=True)
    if any_unknown(args):
        call.found.mark_not_read_only("the arguments of git are not all known")
    if subcommand == "config" and not _OVERRIDDEN_IN_A_READ.isdisjoint(map(str.lower, args)):
        call.found.mark_not_read_only("bosun overrides that setting for commands that only read")
    if subcommand == "config" and not _is_harmless_query(args):
        call.found.mark_not_read_only("git's configuration may hold credentials")


def _is_harmless_query(args: Sequence[str]) -> bool:
    keys = [operand for operand in parse_options(args).operands if operand != "get"]
    sections = ("user.", "core.", "init.", "branch.", "remote.", "pull.", "push.", "commit.")
    return bool(keys) and all(key.startswith(sections) for key in keys) and "--get-regexp" not in args


def _is_usual(call: Call, subcommand: str, args: Sequence[str]) -> bool:
    if subcommand not in _UNSAFE and subcommand not in CODE_OPTIONS:
        return call.is_plain
    unsafe, options = _UNSAFE.get(subcommand, ""), parse_options(args, "-m --message -s --strategy -X")
    strategies = options.values(_STRATEGY)
    if strategies and _BUILT_IN_STRATEGIES.issuperset(strategies):
        unsafe = " ".join(sorted(word_set(unsafe) - word_set(_STRATEGY)))
    is_unknown = subcommand != "push" and any_unknown(
        [*options.operands, *(name for name, _ in options.given)]
    )
    names_a_helper = any("::" in operand for operand in options.operands)
    return call.is_plain and not (is_unknown or names_a_helper or find_option(args, unsafe, "-m -s -X"))


# Subcommands that only look up their operands, with the options whose value they do open.
_LOOK_UP_NAMES = {
    **dict.fromkeys(word_set("branch check-attr check-ignore ls-files ls-tree remote rev-parse status"), ""),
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


def note_paths(call: Call, subcommand: str, args: Sequence[str]) -> None:
    """Record the files that the subcommand may open."""
    if subcommand == "grep":
        _grep(call, args)
    elif (files := _LOOK_UP_NAMES.get(subcommand)) is not None:
        call.opens(parse_options(args, files).values(files))
    elif not (subcommand == "rm" and "--cached" in args):
        text = _TEXT.get(subcommand, "")
        options = parse_options(args, text)
        words = [*options.operands, *other_options(args, text)]
        call.may_open(word for word in words if not word.startswith(_EXCLUSIONS))
        call.sweeps(options.operands if subcommand == "diff" and options.has("--no-index") else ())


def _grep(call: Call, args: Sequence[str]) -> None:
    options = parse_options(args, "-e -f -A -B -C -m --max-depth")
    paths = [path for path in searches.searched(options) if not path.startswith(_EXCLUSIONS)]
    call.may_open([*paths, *options.values("-f")])
    call.sweeps(paths if paths and all(map(call.is_folder, paths)) else ["."])
