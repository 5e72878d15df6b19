import re
import subprocess

import pytest

from bosun.protocol import __version__
from bosun.ui.cli.options import take_options
from support.model import calls, runs, says, writes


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
    assert (options.open_fields()["overrides"], words) == (overrides, rest.split())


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


@pytest.mark.whole_program
def test_version(project):
    assert project.bosun("--version").out == f"bosun {__version__}\n"


def test_a_subcommand_has_the_version_and_help(project):
    assert project.bosun("run", "-V").out == f"bosun {__version__}\n"
    assert "--permission-mode" in project.bosun("run", "--help").out


@pytest.mark.whole_program
def test_with_nothing_set_up_the_ways_to_a_model_are_named_and_nothing_is_written(project):
    project.env = {"PATH": project.env["PATH"], "HOME": str(project.base / "new-home")}
    run = project.bosun("run", "go")
    assert run.code == 1 and "bosun init" in run.err and not (project.base / "new-home").exists()
    assert all(way in run.err for way in ("ANTHROPIC_API_KEY", "--provider ollama", "--base-url"))


@pytest.mark.parametrize(
    ("task", "piped", "sent"),
    [
        ([], b"the task\n", "the task"),
        (["review"], b"\xef\xbb\xbfa\r\nb\r\n", "review\n\n[stdin]\na\r\nb\r"),
        ([], b"caf\xe9", "caf\\xe9"),
        (["--", "--json", "caf\udce9"], b"", "--json caf\ufffd"),
    ],
)
def test_the_task_comes_from_words_and_from_a_pipe(project, model, task, piped, sent):
    assert project.bosun("run", *task, piped=piped).code == 0
    assert model.requests[0].messages[1]["content"] == sent


def test_an_endless_pipe_is_refused(project, model):
    source = project.spawn(["yes"])
    run = project.wait(project.start("run", "read", stdin=source.stdout))
    assert run.code == 2 and "32 MiB" in run.err and not model.requests


def test_piped_input_that_does_not_fit_the_window_is_in_a_file_that_the_model_can_read(project, model):
    def search(request):
        return calls(
            "grep_files", pattern="FATAL", path=re.search(r"lines are in (.*): use", request.task)[1]
        )

    model.script(search)
    project.configure(context_tokens=32_000)
    half = b"line ok\n" * 20_000
    assert project.bosun("run", "find the error", piped=half + b"FATAL\n" + half).code == 0
    assert model.results[0].endswith(":20001:FATAL") and len(model.requests[0].task) < 10_000


def test_a_slow_writer_is_waited_for(project, model):
    writer = project.spawn(["cat"], stdin=subprocess.PIPE)
    process = project.start("run", "explain", stdin=writer.stdout)
    assert b"waiting" in process.stderr.readline()
    writer.stdin.write(b"late")
    writer.stdin.close()
    assert project.wait(process).code == 0 and model.requests[0].task.endswith("[stdin]\nlate")


@pytest.mark.parametrize("task", [["summarise @README.md"], []])
def test_only_a_typed_mention_attaches_a_file(project, model, task):
    project.write("notes.txt", "private")
    project.bosun("run", *task, piped=b"It crashes on @notes.txt")
    assert "private" not in model.requests[0].task and ("Hello." in model.requests[0].task) == bool(task)


def test_a_mention_passes_the_hooks_of_a_read(project, model):
    project.write("a.py", "def walrus(): return 'private'")
    project.configure(hooks={"PreToolUse": [{"matcher": "Read|Grep", "hooks": [{"command": "exit 2"}]}]})
    run = project.bosun("run", "explain @a.py and @kb:walrus")
    assert "private" not in model.requests[0].task and run.err.count("Blocked by the hook") == 2


def test_a_subcommand_that_takes_no_input_says_so(project):
    project.commit()
    assert "stdin is ignored" in project.bosun("review", piped=b"a diff").err


def test_a_locale_that_is_not_utf8_changes_nothing(project, model):
    project.env |= {"LANG": "C", "LC_ALL": "C", "PYTHONUTF8": "0"}
    model.script(writes("港.txt", "船"), runs("cat 港.txt; echo $LC_ALL"), says("Grüße"))
    run = project.bosun("run", "--permission-mode", "auto", "écris")
    assert (run.code, run.out) == (0, "Grüße\n") and model.requests[0].task == "écris"
    assert model.results == ["Created 港.txt (+1).", "船C"]


def test_a_silent_pipe_is_ignored(project):
    assert project.start("run", "go", stdin=subprocess.PIPE).wait(60) == 0


def test_piped_utf16_is_refused_by_name(project):
    run = project.bosun("run", piped="task".encode("utf-16"))
    assert run.code == 2 and "UTF-16" in run.err
