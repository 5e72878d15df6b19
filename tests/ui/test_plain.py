from support.model import runs, says


def test_line_mode_has_the_banner_commands_and_approvals_and_moves_no_cursor(
    project, model, terminal, escapists
):
    model.script(runs("touch a"), says("First answer"), runs(escapists.command))
    screen = terminal(env={"TERM": "dumb"}, rows=60)
    screen.see("test-model")
    screen.send("go")
    screen.see("[y/s/a/d]")
    screen.send("y")
    screen.see("First answer\n>")
    screen.send("/permissions")
    screen.see("Number, or Enter")
    screen.press("4\nagain\n")
    escapists.wait_until_started(screen.process.pid)
    screen.press("\x03")
    screen.see("Stopped.")
    screen.press("\x04")
    assert screen.wait_for_exit() == 0 and not escapists.survivors
    assert (project / "a").exists() and b"\x1b" not in screen.raw


def test_piped_lines_are_turns_and_cannot_run_a_shell_command(project, model):
    run = project.bosun(piped="\ufeffone\r\n\r\n/btw note\r\n!touch a".encode())
    assert run.code == 0 and run.out.count("Done.") == 2 and not (project / "a").exists()
    assert model.requests[0].messages[-1]["content"] == "one"
