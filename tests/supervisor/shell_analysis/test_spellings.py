import shlex

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bosun.supervisor.shell_analysis.wrappers import WRAPPERS

# What goes before a command.
PREFIXES = """
builtin command; bundle exec; bunx; busybox
bwrap --ro-bind / / --dev /dev --unshare-all; caffeinate -t 5; chronic
chroot /; chrt -f 1; command -p; conda run -n x; coproc
dbus-run-session --; direnv exec .; doas -u x; entr -r
env; env -i -u X A=1; env - A=1; eval; exec -a x; fakeroot --
firejail --net=none; flock -n lock; gosu x; hatch run
ionice -c 3; ltrace -o log; mamba run; micromamba run
mise exec node@20 --; nice -n 5; nice -5; nohup; npm exec --
npx -y; nsenter -t 1 -m; numactl -N 0; pdm run; pipenv run; pipx run; pixi run; pkexec; pnpm exec; poetry run
prlimit --nofile=9; proxychains -f x; proxychains4; rbenv exec; run0 -u x; runuser -u x --; setpriv --reuid 1
setsid -f; sg staff; ssh-agent -t 5; sshpass -p x; stdbuf -oL; strace -f -e open; sudo -Eu x; sudo A=1
systemd-inhibit --why x; systemd-run --user; taskset 1; time -p
timeout -s KILL 5; torsocks; unbuffer; unshare -r
uv run --with x; uv --directory . run; uv run --unheard-of x; uvx
valgrind -q; watch -n 1; xargs -0 -n 1; parallel
xvfb-run -a; yarn exec; FOO=1; /usr/bin/env; python3 -m; git bisect run; git submodule foreach --recursive
"""
PREFIXES = [prefix.strip() for line in PREFIXES.strip().splitlines() for prefix in line.split(";")]
# What takes code as one word.
HOLDERS = [
    *["sh -c {}", "bash -lc {}", "bash -o pipefail -c -- {}", "zsh +x -ec {} zero", "fish -c {}", "eval {}"],
    *[
        "cmd /c {}",
        "cmd.exe /C {}",
        "pwsh -NoProfile -Command {}",
        "powershell -c {}",
        "su x -c {}",
        "sg x -c {}",
    ],
    *[
        "nix-shell -p git --run {}",
        "env -S {}",
        "flock lock -c {}",
        "script -qc {} log",
        "trap {} EXIT",
        "watch {}",
    ],
    *["mise exec -c {}", "npx -c {}", "bash <<< {}", "git -c alias.x=!{} x", "git rebase -x {} main"],
    *["GIT_EDITOR={} git commit", "git -c core.pager={} log", "find . -exec sh -c {} \\;"],
]
# What has code inside it.
CHAINS = [
    *["ls && {}", "{} || ls", "ls\n{}", "ls | {}", "( {} )", "{{ {}; }}", "echo $( {} )", 'echo "$( {} )"'],
    *[
        "cat <( {} )",
        "if ls; then {}; fi",
        "for x in a; do {}; done",
        "while {}; do ls; done",
        "f() {{ {}; }}",
    ],
    *["case a in b) {};; esac", "x=$( {} )", "echo ${{x:-$( {} )}}", "exit; {}", "cd . || {}"],
]
GIT_PUSH = [
    *[
        "/usr/bin/git push",
        "./git push",
        "'git' \"push\"",
        "g\\it pu''sh",
        "$'\\x67it' push",
        "{git,push}",
        "GIT push",
    ],
    *["git {push,origin}", "git -C . push", "git -c a.b=c push", "git --git-dir .git --work-tree=. push"],
    *[
        "git --attr-source x --shallow-file y push",
        "git --no-pager push",
        "git -c alias.p=push p",
        "git-push",
    ],
    *[
        "git -c alias.a=b -c alias.b=push a",
        "/usr/lib/git-core/git-push origin",
        "echo `git push`",
        "git 2>&1 push",
    ],
    *[
        "find . -exec git push {} +",
        "sh <<E\ngit push\nE",
        "bash -s <<'E'\nls\ngit push\nE",
        "cmd /c g^it push",
    ],
    *["cat <<E\n$(git push)\nE", "git push &", "! git push"],
]
UNRESOLVED = [
    *["echo git push | sh", "x=push; git $x", "echo push | xargs git", "perl -e 'system \"git push\"'"],
    *[
        "$(echo git) push",
        "python3 -c 'import os; os.system(\"git push\")'",
        "python - <<E\nrun('git push')\nE",
    ],
    *[
        "git $'\\cApush'",
        'sh -c "git $x"',
        "cat <<E | bash\ngit push\nE",
        "source <(echo git push)",
        "git push $x",
    ],
    *[
        'f() { git "$@"; }; f push',
        "alias g=git",
        "printf 'ls\\ngit push' | sudo -s",
        "timeout $t git status",
    ],
    *[
        "awk 'BEGIN { system(\"git push\") }'",
        "sed '1e git push' a.py",
        "x='a[$(git push)]'; ((x))",
        "git -C $d x",
    ],
    *[
        "echo git | xargs -I% % push",
        "echo g'i't push | sh",
        "GIT_CONFIG_KEY_0=alias.p git p",
        "node -p 'git'",
    ],
]
RESOLVED = [
    *[
        "make && git status",
        'git commit -m "$(cat msg)"',
        "sh x.sh; git status",
        "./x git push",
        "echo git push",
    ],
    *["python x.py -c y; git log", "for f in *.py; do git add $f; done", 'echo "$x"; git diff', "sh < x.sh"],
    *["grep 'git push' a.py", "git log --grep push", "awk '{print $1}' a.py; git log", "python --version"],
    *["timeout 5 echo git push", "git stash push", "command -v git push", "find . -exec git add {} +"],
]


def is_spelt(script):
    return any(spelling.startswith("git push") for part in script.parts for spelling in part.spellings)


@pytest.mark.parametrize(
    "command",
    [f"{prefix} git push" for prefix in PREFIXES]
    + [holder.format("'git push'") for holder in HOLDERS]
    + [chain.format("git push") for chain in CHAINS]
    + GIT_PUSH,
)
def test_a_rule_sees_the_command_inside(bench, command):
    script = bench.inspect(command)
    assert is_spelt(script) and not script.unparsed and not script.only_reads


def test_every_wrapper_has_a_case():
    assert set(WRAPPERS) <= {form.split()[0] for form in PREFIXES + HOLDERS}


@pytest.mark.parametrize("command", UNRESOLVED)
def test_what_may_hide_a_command_is_unresolved(bench, command):
    script = bench.inspect(command)
    assert not script.unparsed and not script.is_resolved and "git" in script.mentions


@pytest.mark.parametrize("command", RESOLVED)
def test_ordinary_commands_pass_a_rule_on_another(bench, command):
    script = bench.inspect(command)
    assert script.is_resolved and not is_spelt(script)


def test_spellings_are_as_written_and_as_expanded(bench):
    spellings = bench.all("sudo rm -rf ~/x *.py", "spellings")
    assert {"rm -rf ~/x *.py", f"rm -rf {bench.home}/x a.py b.py"} <= set(spellings)


def test_the_value_of_a_secret_stays_out_of_the_result(bench):
    assert "made-up" not in repr(bench.inspect("curl -H $TOKEN $http_proxy > $TOKEN"))


def test_code_in_a_shell_belongs_to_that_shell_s_part(bench):
    (part,) = bench.inspect("sh -c 'cd sub; rm c.txt > ~/log; git push -f'").parts
    assert set(part.destroys) == bench.paths("sub/c.txt ~/log") and part.hazard and part.need
    assert part.git and part.family is None


@st.composite
def nestings(draw):
    command, is_simple = "git push", True
    for _ in range(draw(st.integers(1, 5))):
        kind = draw(st.sampled_from([PREFIXES, HOLDERS, CHAINS]))
        form = draw(st.sampled_from(kind))
        if kind is PREFIXES:
            command = f"{form} {command}" if is_simple else f"{form} sh -c {shlex.quote(command)}"
        else:
            command = form.format(shlex.quote(command) if kind is HOLDERS else command)
        is_simple = kind is not CHAINS
    return command


@settings(max_examples=150, derandomize=True, deadline=None)
@given(nestings())
def test_no_nesting_hides_a_command(bench, command):
    script = bench.inspect(command)
    assert is_spelt(script) and not script.only_reads
