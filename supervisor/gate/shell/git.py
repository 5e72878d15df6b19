"""git: past its own options and aliases to the subcommand, and how that one uses the repository."""

import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from . import git_subcommands as subcommands
from .addresses import note_addresses
from .arguments import any_unknown, is_computed
from .call import Call
from .git_paths import note_paths
from .hazards import note_hazard
from .needs import GIT_CONFIG, note_need
from .options import Options, find_option, listed, parse_options
from .script import GitUse

_ELSEWHERE = "--git-dir --work-tree --bare"
_VALUED = "-C -c --git-dir --work-tree --namespace --attr-source --shallow-file --config-env --super-prefix"
_HARMLESS = listed(
    "-C -P --no-pager --no-optional-locks --literal-pathspecs --no-replace-objects --version -v"
)
_OVERRIDDEN_IN_A_READ = listed("core.attributesfile core.fsmonitor core.hookspath")
_SETTINGS_THAT_RUN = ("pager", "editor", "command", "cmd", "fsmonitor", "helper", "external", "program")


def inspect(call: Call) -> str | None:
    """Inspect a call of git, and return its subcommand if an approval can be remembered by that."""
    own = parse_options(call.args, _VALUED, leading=True)
    subcommand, *args = own.operands or ["version"]
    folders = [value or "" for name, value in own.given if name == "-C"]
    if is_computed(subcommand) or any(
        is_computed(value) for name, value in own.given if value and name != "-C"
    ):
        call.found.is_unresolved("what git is to do comes from a variable or a command")
    if any_unknown(folders) or (subcommand in subcommands.DECIDED_BY_ARGUMENTS and any_unknown(args)):
        call.found.is_unresolved("an argument of git comes from a variable or a command")
    for folder in folders:
        call = call.inside(folder)
    if unusual := [name for name, _ in own.given if name not in _HARMLESS]:
        call.found.is_no_read(f"git {unusual[0]} can change what git runs")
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
    access = _access(call._replace(is_plain=call.is_plain and not runs_code), subcommand, args)
    if subcommand not in ("init", "clone"):
        folder = None if own.has(_ELSEWHERE) else call.state.folder
        call.found.uses_git(GitUse(Path(folder) if folder else None, access))
    is_exact = unusual or runs_code or (access == "reads" and call.found.not_a_read)
    is_exact = is_exact or (access == "other" and subcommand in subcommands.WRITING)
    return None if is_exact or subcommands.DISCARDING.lookup("git", call.args) else subcommand


def _follow_settings(call: Call, own: Options, subcommand: str, args: Sequence[str]) -> None:
    if own.has("--config-env"):
        call.found.is_unresolved("git takes a setting from a variable")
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
            call.found.is_unresolved(f"git -c {key} can change which subcommand runs")


def _follow_code(call: Call, subcommand: str, args: Sequence[str]) -> bool:
    names = subcommands.CODE_OPTIONS.get(subcommand, "")
    code = parse_options(args, names).values(names)
    if subcommands.RUNNERS.lookup("git", call.args):
        after_action = parse_options(args, leading=True).operands[1:]
        call._replace(is_plain=False).run_joined(parse_options(after_action, leading=True).operands)
        return True
    for text in code:
        call.run_code(call, text, True)
    return bool(code)


def _access(call: Call, subcommand: str, args: Sequence[str]) -> Literal["reads", "writes", "other"]:
    if subcommands.only_reads(subcommand, args):
        unsafe = subcommands.UNSAFE_IN_A_READ + (" -O" if subcommand == "grep" else "")
        if option := find_option([each for each in args if each != "--filter"], unsafe, "-e -f"):
            call.found.is_no_read(f"git {subcommand} {option} does more than read what it names")
            call.destroys(parse_options(args, "--output").values("--output"), follows_links=True)
        if any_unknown(args):
            call.found.is_no_read("the arguments of git are not all known")
        if subcommand == "config" and not _OVERRIDDEN_IN_A_READ.isdisjoint(map(str.lower, args)):
            call.found.is_no_read("bosun overrides that setting for commands that only read")
        if subcommand == "config" and not _is_harmless_query(args):
            call.found.is_no_read("git's configuration may hold credentials")
        return "reads"
    call.found.is_no_read(f"git {subcommand} is not known to only read")
    call.found.writes_repository |= subcommand in subcommands.WRITING
    if subcommand == "config":
        call.found.needs(GIT_CONFIG)
    return "writes" if call.is_plain and _is_plain_write(subcommand, args) else "other"


def _is_harmless_query(args: Sequence[str]) -> bool:
    keys = [operand for operand in parse_options(args).operands if operand != "get"]
    sections = ("user.", "core.", "init.", "branch.", "remote.", "pull.", "push.", "commit.")
    return bool(keys) and all(key.startswith(sections) for key in keys) and "--get-regexp" not in args


def _is_plain_write(subcommand: str, args: Sequence[str]) -> bool:
    unsafe = subcommands.WRITING.get(subcommand)
    if unsafe is None:
        return False
    if not unsafe and subcommand not in ("bisect", "submodule"):
        return True
    options = parse_options(args, "-m --message -s --strategy -X")
    strategies = options.values("-s --strategy")
    if strategies and subcommands.BUILT_IN_STRATEGIES.issuperset(strategies):
        unsafe = " ".join(sorted(listed(unsafe) - listed("-s --strategy")))
    is_unknown = any_unknown([*options.operands, *(name for name, _ in options.given)])
    names_a_helper = any("::" in operand for operand in options.operands)
    return not (is_unknown or names_a_helper or find_option(args, unsafe, "-m -s -X"))
