"""One call of git, as the broker sees it: its real arguments, and the repository that it is for."""

import os
import re
import shlex
from collections.abc import Mapping
from pathlib import Path

import msgspec

from ...errors import ToolError
from ...git.client import find_repository
from ...processes.profile import Profile, is_within
from ...shell_analysis.git import VALUED_OPTIONS, only_reads
from ...shell_analysis.options import Options, find_option, parse_options, word_set
from .requests import Invocation

FETCHING = frozenset({"clone", "fetch", "ls-remote", "pull", "remote", "submodule--helper"})
_REACH_ANOTHER_REPOSITORY = FETCHING | {"archive", "lfs", "push", "receive-pack", "send-pack"}
_EXPORTING = ("archive", "fast-export", "format-patch")
_USING_THE_WORK_TREE = word_set(
    "add am apply bisect bisect--helper checkout cherry-pick clean commit merge pull read-tree rebase reset "
    "restore revert rm sparse-checkout stage stash submodule--helper switch update-index"
)
_MAKING_REFS = word_set("branch clone init symbolic-ref tag update-ref")
_LFS_FILTERS = ("clean", "filter-process", "smudge")
_MAX_JUDGED_WORDS, _MAX_JUDGED_CHARS = 100, 500
# Others could load code into git, as LD_PRELOAD and OPENSSL_CONF do. What git starts gets them back.
_PASSED = re.compile(
    r"GIT_\w+|LC_\w+|LANG|LANGUAGE|TZ|HOME|XDG_CONFIG_HOME|PATH|PWD|TMPDIR|USER|LOGNAME|EMAIL|TERM|COLUMNS"
    r"|NO_COLOR|EDITOR|VISUAL|PAGER|SSH_ASKPASS|SSL_CERT_(FILE|DIR)|CURL_CA_BUNDLE|(?i:\w+_proxy)"
)
# With these, a command could have git show a password, or send it elsewhere.
_STEERING = re.compile(
    r"GIT_(CONFIG|TRACE|CURL|SSL|PROXY)\w*|HOME|XDG_CONFIG_HOME|SSL_CERT_\w+|CURL_CA_BUNDLE"
)
# So that tidying up loses nothing, whatever the command has configured.
_LOSSLESS = (
    "gc.auto=0", "maintenance.auto=false", "gc.pruneExpire=never", "gc.reflogExpire=never",
    "gc.reflogExpireUnreachable=never", "gc.worktreePruneExpire=never",
)  # fmt: skip


class GitCall(msgspec.Struct, frozen=True):
    invocation: Invocation
    words: tuple[str, ...]  # With `git lfs` for `git-lfs`, and an alias replaced.
    options: Options  # Git's own. The operands are the subcommand and its arguments.

    @classmethod
    def of(cls, invocation: Invocation, words: tuple[str, ...] = ()) -> "GitCall":
        name, *args = invocation.argv
        words = words or ("git", *(["lfs"] if name == "git-lfs" else []), *args)
        return cls(invocation, words, parse_options(words[1:], VALUED_OPTIONS, leading=True))

    @property
    def subcommand(self) -> str:
        return next(iter(self.options.operands), "version")

    @property
    def args(self) -> list[str]:
        return self.options.operands[1:]

    @property
    def folder(self) -> Path:
        return self.invocation.folder.joinpath(*self.options.values("-C"))

    @property
    def only_reads(self) -> bool:
        """As far as the repository goes."""
        if self.subcommand in _EXPORTING:
            return not find_option(self.args, "--remote")
        return only_reads(self.subcommand, self.args) and not find_option(self.args, "--output")

    @property
    def needs_work_tree(self) -> bool:
        return self.subcommand in _USING_THE_WORK_TREE

    @property
    def changes_local_work(self) -> bool:
        """Files, the index, branches or tags. A fetch or a push leaves these alone."""
        return self.needs_work_tree or self.subcommand in _MAKING_REFS

    @property
    def stored_paths(self) -> list[str] | None:
        """The pathspecs whose changes it would store. None of them means all, and None means no file."""
        options = parse_options(self.args, "-m --message -F --file -C -c --author --date --fixup --squash")
        if self.subcommand in ("add", "stage") or (self.subcommand == "commit" and options.operands):
            return options.operands
        is_stashing = self.subcommand == "stash" and options.operands[:1] in (
            [],
            ["push"],
            ["save"],
            ["create"],
        )
        return [] if is_stashing or (self.subcommand == "commit" and options.has("-a --all")) else None

    @property
    def reaches_another_repository(self) -> bool:
        return self.subcommand in _REACH_ANOTHER_REPOSITORY

    @property
    def may_conclude_a_merge(self) -> bool:
        return self.subcommand == "commit" or (self.subcommand == "merge" and "--continue" in self.args)

    @property
    def is_lfs_filter(self) -> bool:
        return self.invocation.argv[0] == "git-lfs" and next(iter(self.args), "") in _LFS_FILTERS

    @property
    def only_repacks(self) -> bool:
        """It removes objects and rewrites reflogs, but keeps all that they hold."""
        dropping = {"gc": "--prune", "repack": "-a --unpack-unreachable --cruft-expiration --filter"}
        dropping |= dict.fromkeys(("maintenance", "multi-pack-index", "prune-packed"), "")
        return self.subcommand in dropping and not find_option(self.args, dropping[self.subcommand])

    def expanding(self, alias: str) -> "GitCall":
        before = self.words[: len(self.words) - len(self.options.operands)]
        try:
            words = shlex.split(alias)
        except ValueError as error:
            raise ToolError(
                f"Correct the git alias {self.subcommand}, which cannot be read: {error}."
            ) from None
        return GitCall.of(self.invocation, (*before, *words, *self.args))

    def repository(self, profile: Profile) -> Path | None:
        """Its git directory, on the machine."""
        named = next(reversed(self.options.values("--git-dir")), None) or self.invocation.env.get("GIT_DIR")
        place = Path(os.path.realpath(profile.real_path(os.path.normpath(self.folder / (named or "")))))
        is_bare = (place / "HEAD").is_file() and (place / "objects").is_dir()
        if named or is_bare:
            return place
        return repository.git_dir if (repository := find_repository(place)) else None

    def is_guarded(self, profile: Profile) -> bool:
        repository = self.repository(profile)
        return bool(repository) and any(is_within(str(repository), folder) for folder in profile.git_dirs)

    def is_steered(self, given: Mapping[str, str]) -> bool:
        """Whether the command has changed git's configuration for this call. `given` is its environment."""
        env = self.invocation.env
        is_changed = any(_STEERING.fullmatch(name) and env[name] != given.get(name) for name in env)
        return (
            is_changed or self.options.has("-c --config-env") or bool(find_option(self.args, "-c --config"))
        )

    def as_text(self) -> str:
        """For the gate. A long message or list of files makes no difference to it, but a push's refs do."""
        words = self.words
        if self.subcommand != "push":
            words = [word[:_MAX_JUDGED_CHARS] for word in words[:_MAX_JUDGED_WORDS]]
        return shlex.join(words)

    def to_run(self, programs: Mapping[str, str], *, is_guarded: bool) -> Invocation:
        name, *args = self.invocation.argv
        if name == "git" and is_guarded:
            own = len(args) - len(parse_options(args, VALUED_OPTIONS, leading=True).operands)
            args[own:own] = [word for setting in _LOSSLESS for word in ("-c", setting)]
        env = {key: value for key, value in self.invocation.env.items() if _PASSED.fullmatch(key)}
        return msgspec.structs.replace(self.invocation, argv=(programs[name], *args), env=env)
