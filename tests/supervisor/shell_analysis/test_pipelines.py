"""Real bash runs each line twice: as it is, and watched."""

import contextlib
import os
import subprocess

import pytest

from bosun.supervisor.shell_analysis.pipelines import failed_stages, found_nothing
from bosun.workers.shell.pipelines import PipelineWatch

FAIL = "sh -c 'exit 3'"


def watched(line, folder, **variables):
    env = {b"PATH": os.environb[b"PATH"]} | {k.encode(): os.fsencode(v) for k, v in variables.items()}
    options = {"cwd": folder, "capture_output": True, "stdin": subprocess.DEVNULL}
    plain = subprocess.run(["bash", "-c", line], env=env, **options)
    with contextlib.closing(PipelineWatch()) as watch:
        done = subprocess.run(
            ["bash", "-c", line], env=watch.environment(env), pass_fds=[watch.descriptor], **options
        )
        assert (done.returncode, done.stdout) == (plain.returncode, plain.stdout)
        assert sorted(done.stderr.splitlines()) == sorted(plain.stderr.splitlines())
        return list(dict.fromkeys((one.command, one.code) for one in failed_stages(line, watch.ends())))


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
    ],
)
def test_a_failure_that_a_pipe_hides_is_found(line, tmp_path):
    assert watched(line.format(FAIL), tmp_path) == [(FAIL, 3)]


@pytest.mark.parametrize(
    "line",
    [
        "seq 1000000 | head -1",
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
        ("grep a missing", 2, False),
        ("grep -q a file", 1, False),
        ("pytest && grep a file", 1, False),
        ("grep a file | sh", 1, False),
    ],
)
def test_a_search_without_a_match_is_told_from_a_failure(line, code, expected):
    assert found_nothing(line, code) is expected
