"""What git's subcommands do."""

from collections.abc import Sequence

from .forms import Forms
from .options import listed, parse_options

_READING = listed(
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
# Subcommands that may have `.git` writable, each with its options that run a program or write elsewhere.
WRITING = {
    **dict.fromkeys(listed("add bisect branch checkout clean commit gc mv notes pack-refs prune reflog"), ""),
    **dict.fromkeys(listed("am repack rerere reset restore rm submodule switch symbolic-ref tag"), ""),
    **dict.fromkeys(listed("update-index update-ref worktree write-tree"), ""),
    "apply": "--unsafe-paths --build-fake-ancestor",
    "cherry-pick": "--strategy",
    "fetch": _RUNS,
    "merge": _STRATEGY,
    "pull": f"{_RUNS} {_STRATEGY}",
    "rebase": f"-x {_RUNS} {_STRATEGY}",
    "revert": "--strategy",
    "stash": "--output --ext-diff",
}
BUILT_IN_STRATEGIES = listed("ort ours recursive resolve octopus subtree")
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
DECIDED_BY_ARGUMENTS = listed("push reset clean reflog gc")


def only_reads(subcommand: str, args: Sequence[str]) -> bool:
    if subcommand in _READING:
        return True
    if subcommand in _LISTINGS:
        options = parse_options(args, "--sort --format")
        is_listing = all(name in listed(_LISTINGS[subcommand]) for name, _ in options.given)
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
