import signal
import sys
import threading

import pytest

from bosun.protocol.events import FilesChanged, Question, Settled, TurnEnded
from bosun.ui.console.changed_files import ChangedFiles
from bosun.ui.console.lines import closing_lines
from support.model import runs, says

ASKS = """
import trio
from bosun.protocol.events import Option, Question
from bosun.ui.console.questions import ask_by_line
from bosun.ui.console.keyboard import Keyboard
from bosun.ui.console.writer import Writer
from bosun.ui.console.progress import Progress

async def main():
    keyboard, show = Keyboard(), Progress(Writer(2), Writer(2)).print
    models = tuple(Option(f"m{n}", f"model-{n}") for n in range(300))
    for question in (
        Question("secret", "Key?", ()),
        Question("line", "Address?", (), default="localhost"),
        Question("pick", "Model?", models, default="m7"),
    ):
        answer = await ask_by_line(question, keyboard, show)
        print("got", answer.key, answer.text[::-1], flush=True)

trio.run(main)
"""
SETS_UP = """
from bosun.protocol import events, requests
from bosun.ui import plain

async def relay(link, asked, told):
    async with told:
        await asked.receive()
        await told.send(events.Question("secret", "Key?", (), id=1))
        key = (await asked.receive()).text
        for event in (
            events.Settled(1),
            events.Activity(f"checking {key[::-1]}"),
            events.SessionStarted("s", "custom", "the-model", ".", "server"),
            events.TextDelta("half"),
            events.Retrying("Overloaded", 2),
            events.TurnEnded("budget_stop"),
        ):
            await told.send(event)

plain.relay = relay
plain.run_plain(requests.Open(b"."))
"""


def test_line_mode_has_the_banner_commands_and_approvals_and_moves_no_cursor(
    project, model, terminal, escapists
):
    model.script(runs("touch a"), says("First answer"), runs(escapists.command))
    screen = terminal(env={"TERM": "dumb"}, rows=60)
    screen.see("test-model")
    screen.send("go")
    screen.see("[y/s/a/d]")
    screen.send("y")
    screen.until(lambda: "✓ Done · 1 file changed" in screen.text and screen.text.rstrip().endswith(">"))
    assert "  created a\nFirst answer" in screen.text
    screen.send("/permissions")
    screen.see("or Enter for ask")
    screen.send("5")
    screen.see("permission mode is auto")
    screen.send("again")
    escapists.wait_until_started(screen.process.pid)
    screen.press("\x03")
    screen.see("■ Stopped")
    screen.press("\x04")
    assert screen.wait_for_exit() == 0 and not escapists.survivors
    assert (project / "a").exists() and b"\x1b" not in screen.raw


def test_the_end_of_a_draft_approves_nothing_and_ctrl_c_clears_all_its_lines(project, model, terminal):
    model.script(says("", hold=(held := threading.Event())) + runs("touch a"))
    screen = terminal("--plain")
    screen.see("stops a turn.\n>")
    screen.send("go")
    screen.until(lambda: model.requests)
    screen.press("are you read")
    screen.see("are you read")
    held.set()
    for shown, line in (("[y/s/a/d]", "y"), ("Enter again", "d"), ("answer: d\nYou were", "")):
        screen.see(shown)
        screen.send(line)
    screen.see("s\n> are you read")
    assert "Done.\n! Ended · 1 call refused" in screen.text
    screen.send("\\")
    screen.see("> are you read\\")
    screen.press("\x03")
    screen.see("read\\\n\n>")
    screen.send("other")
    screen.until(lambda: len(model.requests) == 3)
    assert model.requests[2].messages[-1]["content"] == "other" and not (project / "a").exists()


def test_piped_lines_are_turns_and_cannot_run_a_shell_command(project, model):
    run = project.bosun(piped="\ufeffone\r\n\r\n/btw note\r\n!touch a".encode())
    assert run.code == 0 and run.out.count("Done.") == 2 and not (project / "a").exists()
    assert model.requests[0].messages[-1]["content"] == "one"


def test_a_paste_is_one_message_of_any_length_and_waits_for_enter(project, model, terminal):
    screen = terminal("--plain")
    screen.see("stops a turn.\n>")
    for number, (letter, marks) in enumerate({"j": ("\x1b[200~", "\x1b[201~"), "q": ("", "")}.items(), 1):
        paste = f"look\r!touch a\r/permissions auto\r{letter * 3000}"
        screen.press(paste.join(marks))
        screen.until(lambda letter=letter: screen.raw.count(letter.encode()) >= 3000)
        screen.press(letter * 1500)
        screen.press(" wrong\x17漢\x7f\x1b[Dend")
        screen.until(lambda: screen.text.rstrip().endswith("end"))
        screen.press("\r")
        screen.until(lambda number=number: len(model.requests) >= number)
        screen.until(lambda: screen.text.rstrip().endswith("\n>") and "Done." in screen.text)
        said = paste.replace("\r", "\n") + letter * 1500 + " end"
        assert len(model.requests) == number and model.requests[-1].messages[-1]["content"] == said
    screen.press("\x04")
    assert (
        screen.wait_for_exit() == 0 and screen.modes == screen.modes_before and not (project / "a").exists()
    )


@pytest.mark.parametrize("keys", ["\x1b[200~top\r\nsecret\n\x1b[201~\r", "top\rsecret\r"])
def test_a_secret_is_one_unseen_answer_and_a_long_list_is_cut_and_searched(project, terminal, keys):
    project.program = [sys.executable, "-c", ASKS]
    screen = terminal(rows=70)
    screen.see("not shown")
    screen.press(keys)
    screen.see("got entered terces pot\nAddress?\nAnswer, or Enter for localhost:")
    screen.send("")
    screen.see("260 more. You can type any name")
    screen.see("or Enter for model-7:")
    screen.send("el-299")
    screen.see("300  model-299")
    screen.send("")
    assert screen.wait_for_exit() == 0 and screen.modes == screen.modes_before
    assert "got entered tsohlacol" in screen.text and "got m7" in screen.text and b"secret" not in screen.raw


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_during_a_secret_restores_the_terminal(project, terminal, number):
    project.program = [sys.executable, "-c", ASKS]
    screen = terminal()
    screen.see("not shown")
    screen.process.send_signal(number)
    screen.until(lambda: screen.process.poll() is not None and b"\x1b[?2004l" in screen.raw)
    assert screen.modes == screen.modes_before


def test_piped_answers_are_a_line_each(project):
    project.program = [sys.executable, "-c", ASKS]
    run = project.bosun(piped=b"secret\r\nhost\nmodel-250")
    assert run.out == "got entered terces\ngot entered tsoh\ngot m250 \n" and "secret" not in run.err


def test_set_up_comes_before_the_banner_and_a_retry_starts_a_fresh_line(project, terminal):
    project.program = [sys.executable, "-c", SETS_UP]
    screen = terminal()
    screen.see("not shown")
    screen.send("secret")
    assert screen.wait_for_exit() == 0 and b"secret" not in screen.raw
    assert screen.text.splitlines()[2:7] == [
        "checking terces…",
        "bosun · the-model · server",
        "half",
        "↻ Overloaded · retrying in 2 s",
        "■ Stopped at the budget",
    ]


@pytest.mark.parametrize(("cost", "ending"), [(None, "s"), (0, "s"), (0.01234, "$0.0123"), (1.5, "$1.50")])
def test_the_closing_line_has_a_cost_that_is_known_and_above_zero(cost, ending):
    assert closing_lines(TurnEnded("success", requests=1, cost_usd=cost), "id")[0].text.endswith(f" {ending}")


def test_changed_files_wait_until_a_question_is_answered():
    changes = ChangedFiles()
    changes.lines_after(Question("confirm", "Go on?", (), id=1))
    assert not changes.lines_after(FilesChanged("earlier", 1, ()))
    assert changes.lines_after(Settled(1))[0].text == "By an earlier call:"
