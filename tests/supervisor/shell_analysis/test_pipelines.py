"""Real bash runs each line twice: as it is, and watched."""

import contextlib
import os
import subprocess

import pytest

from bosun.supervisor.shell_analysis.pipelines import (
    failed_stages,
    failures_of_a_check,
    found_nothing,
    may_break_a_pipe,
)
from bosun.workers.shell.pipelines import PipelineWatch

FAIL = "sh -c 'exit 3'"


def ends_of(line, folder, **variables):
    env = {b"PATH": os.environb[b"PATH"]} | {k.encode(): os.fsencode(v) for k, v in variables.items()}
    options = {"cwd": folder, "capture_output": True, "stdin": subprocess.DEVNULL}
    plain = subprocess.run(["bash", "-c", line], env=env, **options)
    with contextlib.closing(PipelineWatch()) as watch:
        done = subprocess.run(
            ["bash", "-c", line], env=watch.environment(env), pass_fds=[watch.descriptor], **options
        )
        assert (done.returncode, done.stdout) == (plain.returncode, plain.stdout)
        assert sorted(done.stderr.splitlines()) == sorted(plain.stderr.splitlines())
        return watch.ends()


def watched(line, folder, **variables):
    failures = failed_stages(line, ends_of(line, folder, **variables))
    return list(dict.fromkeys((one.command, one.code) for one in failures))


@pytest.mark.parametrize(
    "line",
    [
        "{} | tail -5",
        "{} 2>&1 | tail -5 >out; echo $? $_",
        "{} |& cat | cat",
        "{} | tail && echo next",
        "{} | tail || echo never",
        "{} | grep FAILED",
        "echo a | {} | cat",
        "grep zzz /dev/null | head; {} | tail; echo a | cat | cat",
        "(cd . && {} | tail)",
        "(cd . && {}) | tail",
        "{{ echo a; {}; }} 2>&1 | tail",
        "{} | while read line; do echo $line; done",
        "for n in 1 2 3; do {} | tail; done",
        "f() {{ {} | tail; }}; f",
        "out=$({} | tail); echo $out",
        "if {} | tail; then echo passed; fi",
        "set -eux; {} | tail; echo ${{PIPESTATUS[@]}}",
        "IFS=,; {} | tail; exit 0",
        "trap 'echo bye' EXIT; {} | tail",
        "{} <<EOF | tail\ntext\nEOF",
        "{} \\\n  | tail \\\n  -5",
        "! {} | tail",
        "for n in 1; do [ -d . ] && {} && echo $n; done | sort",
        "if true; then {}; fi | tail",
        "for n in $(seq 1100); do :; done; {} | tail",
        "(for n in $(seq 1100); do :; done; {} | tail)",
        "for n in $(seq 1100); do :; done | cat; {} | tail; echo next",
    ],
)
def test_a_failure_that_a_pipe_hides_is_found(line, tmp_path):
    assert watched(line.format(FAIL), tmp_path) == [(FAIL, 3)]


@pytest.mark.parametrize(
    "line",
    [
        "seq 50000 | head -1",
        "yes | grep -q y",
        "grep zzz /dev/null | sort | head",
        "LC_ALL=C /usr/bin/env true | cat",
        "echo /dev/null | xargs grep zzz | head",
        "diff <(echo a) <(echo b) | head",
        "grep zzz /dev/null | head; echo a | cat",
        f"echo a | {FAIL}",
        f"set -o pipefail; echo a | cat; {FAIL}",
        "echo 'a | b'; env | grep -c 'BOSUN\\|BASH_ENV'",
        "echo ( | cat",
        "timeout -s KILL 5 env A=1 grep zzz /dev/null | wc -l",
        "find /dev/null -exec grep zzz {} + | head",
        "echo a > a; echo b > b; git --no-pager diff --no-index a b | head",
        "for f in a b; do [ -d $f ] && echo $f; done | sort",
        "for f in a b; do [[ -d $f ]] && echo $f; done | sort",
        "command -v no-such-program | head -1",
        "if false | grep -q x; then echo y; else echo n; fi",
        "if ! false | grep -q x; then echo y; fi",
        "while false | grep -q x; do :; done",
    ],
)
def test_these_hide_no_failure(line, tmp_path):
    assert watched(line, tmp_path) == []


def test_a_search_that_cannot_read_its_file_has_failed(tmp_path):
    assert watched("grep a missing | head", tmp_path) == [("grep a missing", 2)]


def test_the_users_own_startup_file_is_still_read(tmp_path):
    (startup := tmp_path / "startup").write_text("greet() { echo hello; return 4; }\n")
    assert watched("greet | cat; echo $BASH_ENV", tmp_path, BASH_ENV=startup) == [("greet", 4)]


@pytest.mark.parametrize(
    ("line", "code", "expected"),
    [
        ("grep -rn a .", 1, True),
        ("pytest | rg FAILED", 1, True),
        ("git -C sub grep a", 1, True),
        ("cd . && grep a file", 1, True),
        ("ls; timeout 5 grep a file && echo found", 1, True),
        ("find . -exec grep a {} +", 1, True),
        ("ls | xargs -n 1 grep a", 123, True),
        ("set -e; pytest; grep a file", 1, False),
        ("pytest || exit 1; grep a file", 1, False),
        ("grep a missing", 2, False),
        ("grep -q a file", 1, False),
        ("pytest && grep a file", 1, False),
        ("grep a file | sh", 1, False),
    ],
)
def test_a_search_without_a_match_is_told_from_a_failure(line, code, expected):
    assert found_nothing(line, code) is expected


def test_a_search_that_never_began_has_failed():
    assert not found_nothing("cd b && grep a file", 1, "/bin/bash: line 1: cd: b: No such file or directory")


def test_a_long_loop_is_not_watched_to_its_end(tmp_path):
    line = "set -eu; for n in $(seq 1100); do echo $_ $?; done; trap -p DEBUG RETURN; echo a | cat"
    assert watched(line, tmp_path) == []  # It prints no trap, as without the watch.


@pytest.mark.parametrize(
    ("line", "fails"),
    [
        ("seq 50000 | head -3", False),
        ("seq 50000 | sed 1q && seq 50000 | grep -q 1", False),
        ("false | head -1 || true", False),
        ("! false | grep -q a", False),
        ("false | head -1 || exit 1", True),
        ("false | tail && seq 50000 | head -1", True),
        ("diff <(echo a) <(echo b) | head", True),
    ],
)
def test_in_a_check_only_sigpipe_is_harmless(line, fails, tmp_path):
    assert may_break_a_pipe(line)
    assert bool(failures_of_a_check(line, ends_of(line, tmp_path))) is fails


@pytest.mark.parametrize("line", ["pytest | tail", "eval 'false | cat'; yes | head -1"])
def test_other_checks_keep_pipefail(line):
    assert not may_break_a_pipe(line)
