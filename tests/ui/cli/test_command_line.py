import subprocess

import pytest

from bosun.protocol import __version__
from bosun.ui.cli.options import take_options


@pytest.mark.parametrize(
    ("given", "overrides", "rest"),
    [
        ("run fix --json it", {}, "run fix it"),
        ("--model run run x", {"model": "run"}, "run x"),
        ("run --max-steps=1 --max-steps 2 -- --model m", {"max_steps": 2}, "run -- --model m"),
    ],
)
def test_options_may_stand_anywhere(given, overrides, rest):
    options, words = take_options(given.split())
    assert (options.opening()["overrides"], words) == (overrides, rest.split())


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["run"], "no task"),
        (["run", "  "], "no task"),
        (["run", "--jsn", "x"], "Did you mean --json?"),
        (["--modle", "m", "run", "x"], "Did you mean --model?"),
        (["run", "x", "--model"], "needs a value"),
        (["run", "--max-steps", "few", "x"], "needs a whole number"),
        (["run", "--permission-mode", "yes", "x"], "readonly"),
        (["run", "--provider", "custon", "x"], "Did you mean custom?"),
        (["run", "--base-url", "localhost:8080", "x"], "not an address"),
        (["run", "--max-steps", "0", "x"], "max"),
        (["rnu", "x"], "run"),
        (["continue", "x"], "No session"),
    ],
)
def test_a_usage_error_says_what_to_do_and_sends_nothing(project, model, arguments, advice):
    run = project.bosun(*arguments)
    assert (run.code, run.out) == (2, "") and advice in run.err and not model.requests


def test_version_and_help(project):
    assert project.bosun("--version").out == project.bosun("run", "-V").out == f"bosun {__version__}\n"
    assert "--permission-mode" in project.bosun("run", "--help").out


def test_with_nothing_set_up_the_ways_to_a_model_are_named_and_nothing_is_written(project):
    project.env = {"PATH": project.env["PATH"], "HOME": str(project.base / "new-home")}
    run = project.bosun("run", "go")
    assert run.code == 1 and "bosun init" in run.err and not (project.base / "new-home").exists()
    assert all(way in run.err for way in ("ANTHROPIC_API_KEY", "--provider ollama", "--base-url"))


@pytest.mark.parametrize(
    ("task", "piped", "sent"),
    [
        ([], b"the task\n", "the task"),
        (["review"], b"\xef\xbb\xbfa\r\nb\r\n", "review\n\n[stdin]\na\nb"),
        (["--", "--json", "caf\udce9"], b"", "--json caf\ufffd"),
    ],
)
def test_the_task_comes_from_words_and_from_a_pipe(project, model, task, piped, sent):
    assert project.bosun("run", *task, piped=piped).code == 0
    assert model.requests[0].messages[1]["content"] == sent


def test_an_endless_pipe_is_cut(project, model):
    project.configure(context_tokens=2_000_000)
    source = project.spawn(["yes"])
    run = project.wait(project.start("run", "read", stdin=source.stdout))
    assert run.code == 0 and "cut at 1 MiB" in run.err and "the rest was cut" in model.requests[0].text


def test_a_silent_pipe_is_ignored(project):
    assert project.start("run", "go", stdin=subprocess.PIPE).wait(60) == 0


def test_piped_utf16_is_refused_by_name(project):
    run = project.bosun("run", piped="task".encode("utf-16"))
    assert run.code == 2 and "UTF-16" in run.err
