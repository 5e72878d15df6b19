"""Wrapper programs, such as env, sudo and xargs, which run a command that their arguments give."""

import shlex
from collections.abc import Sequence
from typing import Literal, NamedTuple

from .arguments import UNKNOWN, is_computed
from .call import Call
from .options import Options, parse_options


class Wrapper(NamedTuple):
    valued: str = ""  # Options that take a value, besides those in the next three fields.
    code: str = ""  # Options whose value is shell code.
    chdir: str = ""  # Options whose value is the folder to run in.
    writes: str = ""  # Options whose value is a file to overwrite.
    pairs: str = ""  # Options that take two values.
    subcommands: tuple[str, ...] = ()  # It is a wrapper only with one of these.
    skips: int = 0  # Operands that come before the command.
    # What the rest is: the command; code (all of it, or the first word); the command after `--`; neither.
    operands: Literal["command", "code", "first", "dashes", "other"] = "command"
    feeds: bool = False  # It adds arguments from its input.
    keeps: Literal["nothing", "reads", "everything"] = "nothing"  # What stays true of the command inside.


_NPX = Wrapper("-p --package -w --workspace --prefix --registry", code="-c --call")
_PNPM = Wrapper("-F --filter --package", chdir="-C --dir --cwd", subcommands=("exec", "dlx"))
_RUN = Wrapper(subcommands=("run",))
_EXEC = Wrapper(subcommands=("exec",))
_CONDA = Wrapper("-n --name -p --prefix", chdir="--cwd", subcommands=("run",))
_SU = Wrapper("-s --shell -g --group -G -w", code="-c --command --session-command", operands="other")
_UV = (
    "-p --python -w --with --with-editable --with-requirements --from --project --package --extra --group "
    "--only-group --no-group --env-file --index --index-url --default-index --config-file --cache-dir --color"
)

WRAPPERS = {
    "builtin": Wrapper(),
    "bundle": _EXEC,
    "bunx": _NPX,
    "busybox": Wrapper(),
    "bwrap": Wrapper(
        "--args --argv0 --cap-add --cap-drop --dev --dir --exec-label --file-label --gid --hostname "
        "--info-fd --lock-file --mqueue --perms --proc --remount-ro --seccomp --size --tmpfs --uid "
        "--unsetenv --userns",
        chdir="--chdir",
        pairs="--bind --bind-try --bind-data --chmod --dev-bind --dev-bind-try --file --ro-bind "
        "--ro-bind-try --ro-bind-data --setenv --symlink",
    ),
    "caffeinate": Wrapper("-t -w"),
    "chronic": Wrapper(),
    "chroot": Wrapper("--userspec --groups", skips=1),
    "chrt": Wrapper(skips=1),
    "command": Wrapper(keeps="reads"),
    "conda": _CONDA,
    "coproc": Wrapper(),
    "dbus-run-session": Wrapper("--config-file"),
    "direnv": _EXEC._replace(skips=1),
    "doas": Wrapper("-u -C -a"),
    "entr": Wrapper(operands="code"),
    "env": Wrapper("-u --unset -a --argv0 -P", code="-S --split-string", chdir="-C --chdir"),
    "eval": Wrapper(operands="code"),
    "exec": Wrapper("-a"),
    "fakeroot": Wrapper("-l --lib --faked -i -s -b"),
    "firejail": Wrapper(),
    "flock": Wrapper("-w --wait --timeout -E --conflict-exit-code", code="-c --command", skips=1),
    "gosu": Wrapper(skips=1),
    "hatch": _RUN,
    "ionice": Wrapper("-c --class -n --classdata"),
    "ltrace": Wrapper("-e -p -s -u", writes="-o"),
    "mamba": _CONDA,
    "micromamba": _CONDA,
    "mise": Wrapper("-j -E", "-c --command", "-C --cd", subcommands=("exec", "x"), operands="dashes"),
    "nice": Wrapper("-n --adjustment", keeps="reads"),
    "nix-shell": Wrapper(code="--run --command", operands="other"),
    "nohup": Wrapper(),
    "npm": _NPX._replace(subcommands=("exec", "x")),
    "npx": _NPX,
    "nsenter": Wrapper("-t --target -S -G"),
    "numactl": Wrapper("-N --cpunodebind -m --membind -C --physcpubind -i --interleave -p --preferred"),
    "parallel": Wrapper("-j --jobs -n -N -a -S -I", operands="code", feeds=True),
    "pdm": _RUN,
    "pipenv": _RUN,
    "pipx": _RUN._replace(valued="--spec --python"),
    "pixi": _RUN._replace(valued="-e --environment"),
    "pkexec": Wrapper("--user"),
    "pnpm": _PNPM,
    "poetry": _RUN._replace(valued="-P --project", chdir="-C --directory"),
    "prlimit": Wrapper(),
    "proxychains": Wrapper("-f"),
    "proxychains4": Wrapper("-f"),
    "rbenv": _EXEC,
    "run0": Wrapper("-u --user -g --group --setenv --unit --property --nice --machine", chdir="-D --chdir"),
    "runuser": _SU._replace(valued="-u --user -s --shell -g --group -G", operands="command"),
    "script": Wrapper(code="-c --command", operands="other"),
    "setpriv": Wrapper("--reuid --regid --groups"),
    "setsid": Wrapper(),
    "sg": Wrapper(code="-c", skips=1, operands="code"),
    "ssh-agent": Wrapper("-a -E -O -P -t"),
    "sshpass": Wrapper("-p -f -d -P"),
    "stdbuf": Wrapper("-i --input -o --output -e --error", keeps="reads"),
    "strace": Wrapper("-e -p -s -u -E -P", writes="-o --output"),
    "su": _SU,
    "sudo": Wrapper("-u --user -g --group -h --host -p --prompt -C -R -T -U -r -t", chdir="-D --chdir"),
    "systemd-inhibit": Wrapper("--what --who --why --mode"),
    "systemd-run": Wrapper("-u --unit -p --property -E --setenv -M --uid --gid --slice --description"),
    "taskset": Wrapper(skips=1),
    "time": Wrapper("-f --format", writes="-o --output", keeps="reads"),
    "timeout": Wrapper("-k --kill-after -s --signal", skips=1, keeps="everything"),
    "torsocks": Wrapper("-u --user -p --pass -a --address -P --port"),
    "trap": Wrapper(operands="first"),
    "unbuffer": Wrapper(),
    "unshare": Wrapper("-S --setuid -G --setgid -R --root", chdir="-w --wd"),
    "uv": Wrapper(_UV, chdir="--directory", subcommands=("run",)),
    "uvx": Wrapper(_UV, chdir="--directory"),
    "valgrind": Wrapper(),
    "watch": Wrapper("-n --interval -q --equexit", operands="code"),
    "xargs": Wrapper(
        "-a --arg-file -d --delimiter -E -I -J -L -n --max-args -P --max-procs -s --max-chars", feeds=True
    ),
    "xvfb-run": Wrapper("-n --server-num -s --server-args -f --auth-file -e --error-file -w"),
    "yarn": _PNPM,
}


def unwrap(call: Call) -> bool:
    """Inspect what the call wraps. False if it is no wrapper, or not with these arguments."""
    wrapper = WRAPPERS.get(call.program)
    options = wrapper and _parse(wrapper, call.args)
    if not wrapper or not options or (call.program == "command" and options.has("-v -V")):
        return False
    command, code = options.operands, options.values(wrapper.code)
    own = call.args[: len(call.args) - len(command)]
    if any(map(is_computed, own)):
        call.found.mark_unresolved(f"an argument of {call.program} comes from a variable or a command")
    if wrapper.keeps == "nothing" or not command or options.has(wrapper.writes):
        call.found.mark_not_read_only(f"{call.program} is not known to only read")
    if not command and not code and (call.input.is_piped or call.input.text):
        call.found.mark_unresolved(f"{call.program} may run its input")
    if wrapper.keeps == "nothing":
        call.may_open(value for _, value in options.given if value)
    call.destroys(options.values(wrapper.writes), follows_links=True)
    inner = call._replace(is_plain=call.is_plain and wrapper.keeps == "everything")
    for folder in options.values(wrapper.chdir):
        inner = inner.inside(folder)
    _run(inner, wrapper, _fed(command, options) if wrapper.feeds and command else command, code)
    if command and options.given and options.given[-1][0].startswith("--") and options.given[-1][1] is None:
        # The table may not know that this option takes a value.
        call.found.spell(parse_options(command[1:], wrapper.valued, leading=True).operands)
    return True


def _parse(wrapper: Wrapper, args: Sequence[str]) -> Options | None:
    valued = f"{wrapper.valued} {wrapper.code} {wrapper.chdir} {wrapper.writes}"
    if wrapper.operands == "other":
        return Options(parse_options(args, valued).given, [])
    given, rest = parse_options(args, valued, leading=True, pairs=wrapper.pairs)
    if wrapper.subcommands:
        if not rest or rest[0] not in wrapper.subcommands:
            return None
        if wrapper.operands == "dashes":
            dashes = rest.index("--") if "--" in rest else len(rest)
            return Options(given + parse_options(rest[:dashes], valued).given, rest[dashes + 1 :])
        more, rest = parse_options(rest[1:], valued, leading=True)
        given += more
    if rest[:1] == ["-"]:  # As in `env -`.
        rest = rest[1:]
    more, rest = parse_options(rest[wrapper.skips :], valued, leading=True)
    return Options(given + more, rest)


def _fed(command: Sequence[str], options: Options) -> list[str]:
    marks = options.values("-I -J --replace") or (["{}"] if options.has("-i --replace") else [])
    if not marks or not marks[-1]:
        return [*command, UNKNOWN]
    return [word.replace(marks[-1], UNKNOWN) if marks[-1] in word else word for word in command]


def _run(call: Call, wrapper: Wrapper, command: Sequence[str], code: Sequence[str]) -> None:
    is_code = wrapper.operands in ("code", "first")
    if (code or is_code) and any(map(is_computed, [*code, *command])):
        call.found.mark_unresolved(f"the code that {call.program} runs comes from a variable or a command")
    if code:  # `env -S` puts the operands after its string.
        call.run_code(call, " ".join([*code, *map(shlex.quote, command)]), True)
    elif is_code:
        call.run_joined(command[:1] if wrapper.operands == "first" else command)
    elif command:
        call.run(call, command)
