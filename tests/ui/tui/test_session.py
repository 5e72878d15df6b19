"""The whole TUI on a pseudo-terminal."""

import json
import shutil
import signal
import threading
import time

import pytest

from support.model import calls, runs, says
from support.processes import below, is_running
from support.project import BOSUN
from support.waiting import until

ESC, UP, CTRL_B, CTRL_C, CTRL_D, CTRL_G, CTRL_O, CTRL_R = "\x1b", "\x1b[A", *"\x02\x03\x04\x07\x0f\x12"
WAITS = runs("touch began; until test -e go; do sleep 0.02; done; echo went-$((1+1))")


def last_said(model):
    return model.requests[-1].messages[-1]["content"]


def see_answer(screen, answer):
    screen.until(lambda: answer in screen.text and "Describe a task" in screen.text)


def test_a_message_is_sent_as_it_was_typed_pasted_edited_or_completed(project, model, terminal):
    def sent_by(keys):
        model.otherwise = says(answer := f"Answer {len(model.requests)}.")
        screen.press(keys)
        see_answer(screen, answer)
        return last_said(model)

    project.install("ed2", 'sed -i s/draft/edited/ "$1"')
    project.write("src/deep/odd name.py", "x = 1\n\ndef rare_thing(a):\n    return a\n\ny = 2\n")
    project.write("notes.txt", "one\ntwo\n")
    project.write(".env", "TOKEN=made-up")
    screen = terminal(env={"EDITOR": "ed2"})
    screen.see("Describe a task")  # One burst of keys, from the first frame on.
    burst = "/permissions auto\rwrong\x17b\x01a \x05\x1b[13;2uc\x1b[27;2;13~d\n\x05e\\\r漢字\r"
    assert sent_by(burst) == "a b\nc\nd\ne\n漢字" and "build · auto" in screen.text

    screen.write("first\r\tsecond\r/quit\r")  # A paste that the terminal does not mark.
    screen.see("/quit↵")
    assert sent_by("\r").strip() == "first\n\tsecond\n/quit" and len(model.requests) == 2

    screen.press("@dd")
    screen.see("▸ src/deep/odd name.py")
    screen.press("\t@kb:rare")
    screen.see("odd name.py:3")
    said = sent_by("\r@.env @property @notes.txt:2.\r")
    assert "1\tx = 1" in said and "3\tdef rare_thing(a):\n4\t    return a</bosun>" in said
    assert "2\ttwo" in said and "\tone" not in said
    assert "made-up" not in said and "@.env was not attached" in screen.text

    screen.press(f"a draft {CTRL_G}")
    screen.see("› a edited")
    paste = "\t'漢'\r" * 20_000
    screen.press(f"{ESC}[200~{paste}{ESC}[201~")
    screen.see("[pasted 100,000 chars]")
    assert sent_by("!\r") == "a edited " + paste.replace("\r", "\n") + "!"


def test_history_is_kept_and_control_keys_search_it_suspend_clear_and_quit(tui):
    first = tui(env={"NO_COLOR": "1"})
    cells = (cell for row in first.screen.buffer.values() for cell in row.values())
    assert {(cell.fg, cell.bg) for cell in cells} == {("default", "default")}
    first.press("/btw apple\r/btw banana\r/sandbox\r/quit\r")
    assert first.wait_for_exit() == 0

    screen = tui()
    screen.press("\x1a")  # There is no shell to return to, so Ctrl+Z stops nothing.
    screen.until(lambda: screen.raw.count(b"\x1b[?1049h") == 2)
    screen.press(f"/btw {UP}{UP}")
    screen.see("› /btw apple")
    screen.press("\x1b[B\x1b[Bcherry")
    screen.see("› /btw cherry")
    screen.press(f"{CTRL_R}nan\r")
    screen.see("› /btw banana")
    screen.press(CTRL_C * 2)
    screen.see("again to quit")
    screen.press(CTRL_C)
    assert screen.wait_for_exit() == 0


def test_ctrl_b_makes_a_job_and_esc_ends_all_else_and_gives_back_what_waited(project, model, tui, escapists):
    model.script(WAITS, says("Left running."), says("Half an answer") + runs(escapists.command))
    screen = tui("--permission-mode", "auto")
    screen.send("go")
    screen.until((project / "began").exists)
    screen.see("ctrl+b")
    screen.press(CTRL_B)
    screen.see("1 job")
    see_answer(screen, "Left running.")
    assert "→ Run" in screen.text and "background as job-1" in screen.text and "✓ Run" not in screen.text

    screen.send("more")
    escapists.wait_until_started(screen.process.pid)
    screen.send("never mind")
    screen.see("takes it back")
    screen.press(ESC)
    screen.see("■ Stopped")
    assert not escapists.survivors and "Half an answer" in screen.text
    screen.see("› never mind")

    project.write("go")
    screen.see("job-1 has ended (exit code 0)")
    assert len(model.requests) == 3
    screen.press("\r")
    screen.see("Done.")
    assert "job-1 has ended (exit code 0)" in last_said(model) and "never mind" in last_said(model)


def test_what_is_sent_during_a_turn_or_a_shell_command_waits_and_can_be_taken_back(project, model, tui):
    model.script(WAITS)
    screen = tui("--permission-mode", "auto")
    screen.send("go")
    screen.until((project / "began").exists)
    screen.send("use red")
    screen.see("takes it back")
    screen.press(UP)
    screen.see("› use red")
    screen.send("\x17blue")
    screen.see("↳ use blue")
    project.write("go")
    see_answer(screen, "Done.")
    assert last_said(model) == "use blue" and "use red" not in model.requests[1].text

    screen.send("/permissions readonly\r!touch ~/mine; echo ran-$((1+1)); sleep 77\rfirst")
    screen.until((project.home / "mine").exists)  # The user's own command runs outside, in any mode.
    screen.see("↳ first\n   waits for the command to end")
    screen.press(UP)
    screen.see("› first")
    screen.send(" again\r!touch a\rsecond")
    screen.see("↳ first again\n ↳ !touch a\n ↳ second")
    screen.until(lambda: "│ ran-2" in screen.text and below(screen.process.pid, "sleep 77"))
    screen.press(ESC)
    screen.see("› first again↵\n   second")
    screen.until(lambda: "Not run: !touch a" in screen.text and "↳" not in screen.text)
    assert len(model.requests) == 2 and not (project / "a").exists()

    screen.until(lambda: "running" not in screen.text.splitlines()[-1])  # Or Ctrl+C would not clear.
    screen.press(f"{CTRL_C}!echo ran-$((1+2))\rand now?\r")
    screen.until(lambda: len(model.requests) == 3)
    assert "ran-3" in last_said(model)


def test_no_key_of_a_draft_and_no_paste_answers_an_approval(project, model, tui):
    model.script(says("", hold=(held := threading.Event())) + runs("touch a"), runs("mkdir b"))
    screen = tui()
    screen.press("go\rare you read")
    screen.until(lambda: model.requests and "are you read" in screen.text)
    held.set()
    screen.until(lambda: screen.press("y\x7f") or "a question waits" in screen.text)
    screen.send("y")
    screen.see("Allow this command?")
    screen.send("yes do it")
    screen.see("not one of the answers")
    assert b"777;notify" not in screen.raw  # It is raised only when the window is not in front.
    screen.press("d not now\r\x1b[O")
    screen.until(lambda: b"777;notify;bosun;Allow this command?" in screen.raw)
    assert "not now" in model.results[0] and last_said(model) == "are you ready"
    screen.press(ESC)
    screen.see("› yes do it")
    assert not (project / "a").exists()


def test_a_plan_is_asked_about_edited_built_and_rewound(project, model, tui):
    asks = [calls("question", question=f"Which {n}?", options=["SQLite", "Postgres"]) for n in "abc"]
    model.script(*asks, calls("exit_plan", steps=["`Write` a"]), runs("touch built"), says("Built."))
    screen = tui("--permission-mode", "auto")
    screen.press("\x1b[Z")
    screen.see("plan · auto")
    screen.send("think")
    for shown, keys in (("a", "2\r"), ("b", "2 of them\r"), ("c", ESC)):
        screen.until(lambda shown=shown: screen.text.count(f"Which {shown}?") == 2)
        screen.press(keys)
    see_answer(screen, "■ Stopped")
    assert model.results == ["Postgres", "2 of them"] and "question" in model.requests[0].tools

    screen.send("make it")
    steps = {"Go ahead": "e", "Which step": "", "› `Write` a": "nd b", "1. Write and b": "y"}
    for shown, keys in steps.items():
        screen.see(shown)
        screen.until(lambda: "type to steer" not in screen.text)
        screen.send(keys)
    see_answer(screen, "Built.")
    assert "1. `Write` and b" in model.results[-2] and "build · auto" in screen.text
    assert (project / "built").exists() and "✓ Plan" not in screen.text

    screen.press("\x1b[27u" * 2)
    screen.see("Rewind to")
    screen.press("\x1b[27u")
    screen.see("Describe a task")
    screen.press(ESC * 2)
    for title in ("Rewind to", "code and conversation"):
        screen.see(title)
        screen.send("")
    screen.see("is rewound")
    screen.see("› make it")
    assert not (project / "built").exists() and "Built." not in screen.text


def test_the_theme_follows_the_terminals_background_until_one_is_picked(project, tui):
    screen = tui(env={"COLORTERM": "truecolor"})
    x, y = screen.find("bosun")
    dark = screen.screen.buffer[y][x].fg
    screen.press("\x1b]11;rgb:ffff/ffff/fafa\x1b\\")
    screen.until(lambda: screen.screen.buffer[y][x].fg != dark)
    assert "Describe a task" in screen.text and screen.screen.buffer[0][0].bg == "default"
    screen.send("/the")
    screen.see("type to filter")
    screen.send("zzz")
    screen.send("\x15lig")
    screen.see("The theme is light.")
    screen.until(lambda: screen.screen.buffer[0][0].bg == "ffffff")
    assert json.loads((project.state / "settings.json").read_text())["theme"] == "light"


def test_output_unfolds_and_a_copy_has_no_gutter_or_added_break(model, tui):
    line = "x = " + " + ".join(["long_name"] * 12)
    model.script(runs("echo out-$((1+1)); seq 9"), says(f"```python\n{line}\n\treturn\n```"))
    screen = tui()
    screen.send("go")
    _, last = screen.find("return")
    screen.see("Describe a task")
    screen.mouse(0, 0, last - 2)
    screen.mouse(32, 90, last)
    screen.mouse(0, 90, last, "m")
    screen.see("Copied")
    assert screen.clipboard == f"{line}\n\treturn" and "out-2" not in screen.text
    screen.click(*screen.find("long_name"), times=2)
    screen.until(lambda: screen.clipboard == "long_name")
    screen.click(*screen.find("x = "), times=3)
    screen.until(lambda: screen.clipboard == line)
    screen.click(*screen.find("Run echo"))
    screen.see("│ out-2")


def test_the_view_stays_put_while_scrolled_up_and_the_last_resize_counts(project, model, tui):
    model.script(says("\n\n".join(f"para {n}" for n in range(80))) + WAITS, says("the very end"))
    screen = tui("--permission-mode", "auto")
    screen.send("go")
    screen.until((project / "began").exists)
    screen.see("para 79")
    screen.press("\x1b[5~")
    screen.see("more below")
    top = screen.text.splitlines()[:8]
    project.write("go")
    screen.see("Describe a task")
    for size in ((3, 2), (60, 15)):
        screen.resize(*size)
    screen.until(lambda: screen.text.splitlines()[:8] == top and "more below" in screen.text)
    screen.press("\x1b[1;5F")
    screen.see("the very end")
    for number in range(30):
        screen.resize(3, 2)
        time.sleep(number % 5 / 4000)  # Textual lost the second of two that were under a millisecond apart.
        screen.resize(70 + number % 20, 15)
        screen.see("Describe a task")


def test_outside_text_cannot_drive_the_terminal(project, model, tui):
    evil = f"[/] {ESC}]52;c;aGk=\a \x9b31m"
    project.write("evil", evil)
    model.script(
        calls("todo_write", todos=[{"content": evil, "status": "pending"}])
        + runs(f"cat evil; false '{evil}'"),
        calls("write_file", path=f"a{ESC}]0;x\a", content=evil),
        says(f"{evil} &#27;[2J [x](http://a.invalid/{ESC}\\) [y](vscode://z) the-end", thinking=evil),
    )
    screen = tui("--permission-mode", "auto")
    screen.send(f"go{CTRL_O}")
    screen.see("the-end")
    assert screen.text.count("[/] ␛]52;c;aGk=␇") >= 5 and b"\x1b]8;" in screen.raw
    assert not any(raw in screen.raw for raw in (b"\x1b]52", b"\x1b]0;x", "\x9b".encode(), b";vscode:"))


def test_when_the_supervisor_dies_the_session_is_resumed_as_it_was(project, model, tui, escapists):
    def kill_the_supervisor():
        below(screen.process.pid, "bosun.supervisor")[0].kill()
        screen.see("Resume it?")

    held = threading.Event()
    model.script(runs(escapists.command), says("Half an answer", hold=held), runs("touch a"))
    kept, gone = (project.write(project.base / name / "file").parent for name in ("kept", "gone"))
    screen = tui("plan", "--permission-mode", "auto", rows=50)
    screen.send("/build first task")
    escapists.wait_until_started(screen.process.pid)
    kill_the_supervisor()
    escapists.wait_until_gone()
    screen.send(f"\r/permissions readonly\r/sandbox off\r/add-dir {kept}\r/add-dir {gone}\rgo")
    screen.see("Half an answer")
    assert "first task" in screen.text and "effects are unknown" in model.results[0]
    assert "was cut off" in screen.text and "- Run setsid" in screen.text

    shutil.rmtree(gone)
    kill_the_supervisor()
    screen.see("Half an answer\n\n ■ Cut off here.")
    held.set()
    screen.send("y")
    screen.until(lambda: "Cannot add" in screen.text and "The last turn was cut off" in screen.text)
    screen.send("go on")
    see_answer(screen, "Done.")
    assert "build · readonly · no sandbox · +1 dir" in screen.text and not (project / "a").exists()
    screen.send("/new")
    screen.see(" · auto")


@pytest.mark.parametrize("how", ["keys", signal.SIGTERM, signal.SIGKILL])
def test_however_the_tui_ends_nothing_runs_on_and_the_terminal_is_restored(model, tui, escapists, how):
    model.script(runs(escapists.command))
    screen = tui("--permission-mode", "auto")
    screen.send("go")
    escapists.wait_until_started(screen.process.pid)
    family = below(screen.process.pid)
    screen.press(CTRL_D) if how == "keys" else screen.process.send_signal(how)
    screen.wait_for_exit()
    screen.until(lambda: b"\x1b[?1049l" in screen.raw and screen.modes[3] == screen.modes_before[3])
    until(lambda: not any(map(is_running, family)), "every process to end")


def test_a_terminal_that_stalls_and_then_closes_ends_everything(project, model, tui, escapists):
    flood = runs("touch began; while :; do head -c 400 /dev/urandom | base64; done")
    model.script(runs(escapists.in_background), flood)
    screen = tui("--permission-mode", "auto", columns=250)
    screen.send("go")
    screen.until((project / "began").exists)
    escapists.wait_until_started(screen.process.pid, escapists.COUNT - 1)
    screen.press("x" * 500 + "\x0c" * 50)
    family = below(screen.process.pid)
    screen.close()
    screen.process.wait(30)
    until(lambda: not any(map(is_running, family)), "every process to end")


def test_trust_is_asked_first_and_a_start_that_fails_says_why(project, terminal):
    project.write(".bosun/settings.json", json.dumps({"provider": "nonesuch"}))
    screen = terminal()
    screen.see('provider: "nonesuch"')
    below(screen.process.pid, "bosun.supervisor")[0].kill()
    screen.see("died before the session opened")
    screen.send("y")
    screen.until(lambda: 'provider: "nonesuch"' in screen.text and "died" not in screen.text)
    screen.see("then Enter")
    screen.send("y")
    assert screen.wait_for_exit() == 2 and b"No provider is called 'nonesuch'" in screen.raw


def test_the_demo_opens_on_the_screen(project, terminal):
    screen = terminal("demo", env={"TMPDIR": str(project.base)}, rows=60)
    screen.see("Both tests pass.")
    assert "no model is involved" in screen.text and b"\x1b[?1049h" in screen.raw


@pytest.mark.parametrize("wrapper", ["", "sh -c '\"$0\"; exit' "])
def test_ctrl_z_gives_the_shell_back_and_fg_the_screen(project, terminal, wrapper):
    project.program = ["bash", "--norc", "-i"]
    screen = terminal()
    screen.send(f"set -b; {wrapper}{BOSUN}")
    screen.ready().press("a draft\x1a")
    screen.see("Stopped")
    screen.send("bg")
    screen.until(lambda: screen.text.count("Stopped") == 2)
    screen.screen.reset()  # pyte has no alternate screen, which a terminal would have cleared.
    screen.send("fg")
    screen.see("test-model · 127.0.0.1")
    screen.press(" goes on")
    screen.see("› a draft goes on")
