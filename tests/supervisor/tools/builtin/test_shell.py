import re

from support.model import calls, runs, says
from support.waiting import until


def test_commands_behave_as_in_a_script_and_never_wait_for_a_person(project, model):
    project.env |= {"EDITOR": "vi", "PYTHONPATH": "/the/users/own"}
    expected = {
        "echo out; echo err >&2; exit 3": "out\nerr\n[Exit code 3]",
        "mkdir sub; cd sub; export KEPT=1": "(no output)",
        'echo "${PWD##*/} [$KEPT] $PYTHONPATH"': "the project [] /the/users/own",
        "cat; read line; echo $?": "1",
        "(: </dev/tty) 2>/dev/null || echo no terminal": "no terminal",
        "$EDITOR file && echo returned": "returned",
        "yes | head -1": "y",
        "printf 'caf\\xe9 \\xf0\\x9f'": "caf\ufffd \ufffd",
        "kill -9 $$": "[Killed by signal 9 (Killed)]",
        "echo a | tee >(cat >/dev/null)": "a",
        "ls -m /proc/self/fd": "0, 1, 2, 3",
    }
    project.task(*map(runs, expected))
    assert model.results == list(expected.values())


def test_a_command_that_cannot_start_says_why_and_the_next_runs_in_its_workdir(project, model):
    project.configure(context_tokens=2_000_000)
    (project / "my docs").mkdir()
    project.task(
        runs("echo \0"),
        runs("true; touch made", workdir="missing"),
        runs("echo " + "x" * 3_000_000),
        runs("true; touch made", workdir="my docs"),
    )
    nul, missing, long, _ = model.results
    assert "NUL" in nul and "missing: No such file" in missing and "too long" in long
    assert (project / "my docs/made").exists() and not (project / "made").exists()


def test_long_output_can_be_read_on_from_where_it_was_cut(project, model):
    def read_on(request):
        path, line = re.search(r"is in (.*): use .*start_line=(\d+)", request.results[0]).groups()
        return calls("read_file", path=path, start_line=int(line), end_line=int(line))

    project.task(runs("seq 20000"), read_on)
    cut, more = model.results
    assert cut.startswith("1\n2\n") and cut.endswith("19999\n20000") and len(cut) <= 40_000
    following = int(cut.partition("\n[...")[0].split()[-1]) + 1
    assert more.startswith(f"{following}\t{following}")


def test_results_are_smaller_in_a_small_window(project, model):
    project.configure(context_tokens=4096)
    project.task(runs("seq 20000"))
    assert 2000 < len(model.results[0]) <= 4096


def test_a_background_job_is_drained_and_its_end_is_reported(project, front_end, model):
    model.script(
        runs("(until test -e go; do sleep 0.01; done; seq 200000; touch finished) &"), says("Started.")
    )
    ui = front_end(permission="auto")
    ui.ask()
    project.write("go")
    until((project / "finished").exists)
    until(lambda: ui.ask() and "Background job job-1 has ended" in model.requests[-1].text)
    [spool] = project.state.glob("sessions/*/spool/*")
    assert spool.read_text().endswith("199999\n200000\n")


def test_a_failure_before_a_pipe_is_an_error_wherever_a_command_runs(project, model):
    failing = "sh -c 'echo 1 failed; exit 1' | tail"
    run = project.task(
        runs(f"{failing} && echo went on"),
        runs("grep walrus README.md"),
        calls("start_server", name="job", command=failing),
        calls("run_with_secrets", command=failing, save_as="TOKEN"),
    )
    assert [event["is_error"] for event in run.events("tool_result")] == [True, False, True, True]
    assert model.results[0].startswith(
        "1 failed\nwent on\n[`sh -c 'echo 1 failed; exit 1'` failed with exit code 1"
    )
    assert "found nothing" in model.results[1] and "the pipe hides" in model.results[2]
    assert not (project.state / "secrets" / "TOKEN").exists()
