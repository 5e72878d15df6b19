"""Events and keys in, rows and requests out, with no terminal or supervisor."""

import re
from types import SimpleNamespace

import pytest

from bosun.protocol import events, interaction
from bosun.protocol.answers import ENTERED
from bosun.protocol.diffs import ChangedFile, Changeset
from bosun.protocol.events import Option, Question
from bosun.protocol.requests import Answer, Prompt
from bosun.supervisor.execution.output import Capture
from bosun.supervisor.secrets.redaction import Redactor
from bosun.supervisor.tools.approval_prompt import REFUSED_BECAUSE
from bosun.ui.tui import footer
from bosun.ui.tui.input import questions
from bosun.ui.tui.input_parser import Pasted
from bosun.ui.tui.keys import AppActions, Keys
from bosun.ui.tui.scene import Scene
from bosun.ui.tui.unmarked_paste import UnmarkedPaste

MODELS = tuple(Option(f"m{n}", f"model-{n}") for n in range(300))
APPROVAL = Question("approval", "Allow it?", (Option("y", "yes"), Option("d", "no")), call_id="c", id=1)
SESSION = events.SessionStarted("id", "custom", "the-model", "/work", "server")


class Screen:
    def __init__(self):
        self.sent, self.size = [], (78, 24)
        self.scene = Scene("/work", self.sent.append)
        self.keys = Keys(self.scene, AppActions(self.sent.append, *[lambda: None] * 4))

    def get(self, *happenings):
        for event in happenings:
            self.scene.apply(event)

    def type(self, text):
        for character in text:
            self.keys.press(character, character)

    def press(self, keys):
        for key in keys.split():
            self.keys.press(key, None)

    @property
    def text(self):
        return "\n".join(row.text for row in self.scene.frame(*self.size).rows)


@pytest.fixture
def screen(monkeypatch):
    monkeypatch.setattr(questions, "TYPING_PAUSE_S", 0)
    return Screen()


def test_a_secret_is_dots_leaves_no_trace_and_gives_the_draft_back(screen):
    screen.type("draft")
    screen.get(Question("secret", "Key?", (), id=1))
    screen.type("killed")
    screen.press("ctrl+u")
    screen.keys.paste("top\r\nsecret\n")
    assert "› •••••••••• " in screen.text and "draft" not in screen.text
    screen.press("enter enter ctrl+y up")
    assert screen.sent == [Answer(1, ENTERED, "top secret")] and "› draft " in screen.text
    assert "killed" not in screen.text and "secret" not in screen.text


def test_a_diff_opens_over_a_question_and_its_comments_outlive_the_supervisor(screen):
    screen.get(Question("pick", "Apply which attempt?", MODELS[:2], id=1))
    screen.type("/diff m0")
    screen.press("enter")
    screen.get(Changeset("m0", "The branch", (ChangedFile("a", "added", 0, 0, ""),)))
    screen.type("cwhy?")
    screen.press("enter")
    assert screen.sent == [Prompt("/diff m0")] and "a question waits" in screen.text
    screen.scene.lose_supervisor()
    assert screen.scene.composer.draft.whole.endswith("a: why?") and not screen.scene.diff


@pytest.mark.parametrize("rules", [1, 30])
def test_a_rule_that_does_not_fit_says_that_there_is_more(screen, rules):
    always = Option("a", "always", ", ".join(["make install"] * rules))
    screen.get(Question("approval", "Allow it?", (always,), call_id="c", id=1))
    assert "saves the rule: make install" in screen.text and ("… and more" in screen.text) == (rules > 1)


@pytest.mark.parametrize(
    ("printed", "shown"),
    [
        ("a\nb\n\nc\n \nd\n\n", "│ a\n  │ b\n  │ c\n  │ d\n"),
        ("a\n" * 6 + "\nb\n", "│ … 4 more lines · ctrl+o\n  │ a\n  │ a\n  │ a\n  │ b\n"),
        ("".join(f"error {n}\n" for n in range(5000)), "│ … 4,996 more lines · ctrl+o\n  │ error 4996\n"),
    ],
    ids=["blank", "folded", "cut"],
)
def test_a_command_shows_its_last_lines_and_counts_all_that_it_printed(screen, tmp_path, printed, shown):
    (output := Capture(4000, tmp_path / "spool", Redactor())).feed(printed.encode(), final=True)
    screen.get(
        events.CallStarted("c", "run_command", {}, "make"),
        events.CallFinished("c", "run_command", output.text(), False, 1),
    )
    assert f"1.0s\n  {shown}" in screen.text


def test_a_check_that_fails_as_before_is_not_shown_again_and_its_rulers_fit(screen):
    screen.size = 78, 40
    for number, (value, seconds) in enumerate([(1, 0.5), (1, 0.71), (2, 0.5)]):
        output = f"{' FAILURES ':=^80}\nassert {value} == 3\n1 failed in {seconds}s"
        screen.get(
            events.CallStarted(str(number), "check_work", {}, "pytest"),
            events.CallFinished(str(number), "check_work", output, True, 1),
            events.Verify("failed", f"pytest\n{output}"),
        )
    assert screen.text.count(f"│ {' FAILURES ':=^74}\n") == 2 and screen.text.count("✗") == 3
    assert screen.text.count("assert 1") == screen.text.count("just as it did above") == 1


def test_a_search_says_that_it_found_nothing_near_its_pattern(screen):
    screen.size = 198, 24
    screen.get(
        events.CallStarted("c", "grep_files", {}, "needle"),
        events.CallFinished("c", "grep_files", "No matches.\n[Skipped 3 files.]", False, 1),
    )
    assert f"\n{'✓ Search needle':102}no matches  1.0s\n" in screen.text


def test_a_refusal_speaks_to_the_user(screen):
    screen.get(
        events.CallStarted("c", "run_command", {}, "make"),
        events.CallDenied("c", "run_command", f"{REFUSED_BECAUSE}too slow"),
    )
    assert "│ You said no: too slow" in screen.text


def test_plans_and_todos_show_code_and_bold_and_keep_other_marks(screen):
    step = "**Move `f`** to __init__.py, for `**a**`, src/**/x/** and f(**b, **c)"
    screen.get(events.Plan((step,)), events.Todos((events.Todo(step, "pending"),)))
    assert screen.text.count("Move f to __init__.py, for **a**, src/**/x/** and f(**b, **c)") == 2


def test_a_subagent_without_steps_or_a_branch_has_no_count_and_no_empty_row(screen):
    screen.get(events.HelperEnded("landing-1", "It passes."), interaction.Info("Landed."))
    assert "It passes.\n\n  Landed." in screen.text and "step" not in screen.text


def test_help_is_shown_from_its_top_until_something_else_happens(screen):
    screen.get(interaction.CommandStarted("/help"))
    assert "/help" in screen.text
    screen.get(interaction.Table("Commands", tuple((f"/c{n}", "does it") for n in range(50))))
    assert screen.text.startswith("› /help") and "more below" in screen.text
    screen.get(events.TurnStarted(), events.Said("next"), interaction.CommandStarted("/quit"))
    assert "› next" in screen.text and "more below" not in screen.text and "/quit" not in screen.text


def test_a_command_that_is_cut_off_does_not_pass_for_one_that_failed(screen):
    screen.get(events.CallStarted("c", "run_command", {}, "make"))
    screen.scene.transcript.interrupt()
    assert "✗ Run make" in screen.text and "Cut off here." in screen.text


@pytest.mark.parametrize(
    ("reads", "is_secret", "expected"),
    [
        (["a\r\tb\r"], False, [Pasted("a\r\tb\r")]),
        (["a\r", "b\r", "\r"], False, [Pasted("a\rb\r\r")]),
        (["a", "\n", "b"], False, ["a", Pasted("\nb")]),
        (["\x1b[Ia\r\nb\x1b[A"], False, ["\x1b[I", Pasted("a\r\nb"), "\x1b[A"]),
        (["a\rb\r"], True, [Pasted("a\rb\r"), "\r"]),
        (["y\r\r\x04"], False, ["y\r\r", "\x04"]),
        (["\x1b[<35;1;1M\r"], False, ["\x1b[<35;1;1M", "\r"]),
        (["\r", "a"], False, ["\r", "a"]),
    ],
)
def test_lines_that_arrive_in_a_rush_are_a_paste(reads, is_secret, expected):
    paste = UnmarkedPaste()
    given = [item for keys in reads for item in paste.feed(keys)]
    assert [*given, *paste.flush(is_secret=is_secret)] == expected


@pytest.mark.parametrize(
    ("steps", "answers"),
    [
        ("enter enter", []),
        ("down", []),
        ("y", []),
        ("down enter", [Answer(1, "y")]),
        ("up enter", [Answer(1, "d")]),
        ("y down enter", [Answer(1, "d")]),
        ("down d enter", [Answer(1, "d")]),
        ("down x enter enter", []),
        ("ctrl+r enter", []),
        ("up w h y up up enter", [Answer(1, "d", "why")]),
        ("up y e t enter", [Answer(1, "d", "yet")]),
    ],
)
def test_an_approval_is_a_list_that_only_a_choice_and_enter_answer(screen, steps, answers):
    screen.get(APPROVAL)
    assert "▸" not in screen.text
    for step in steps.split():
        (screen.type if len(step) == 1 else screen.press)(step)
    assert screen.sent == answers and ("▸ y  yes" in screen.text) == (steps in ("down", "y"))


@pytest.mark.parametrize(
    ("default", "key", "answer"),
    [
        (None, "enter", Answer(1, ENTERED)),
        ("home", "enter", Answer(1, ENTERED, "home")),
        ("home", "escape", Answer(1)),
    ],
)
def test_a_line_can_be_empty_or_dismissed(screen, default, key, answer):
    screen.get(Question("line", "Where?", (), default=default, id=1))
    assert ("Enter for home" in screen.text) == bool(default)
    screen.press(key)
    assert screen.sent == [answer]


@pytest.mark.parametrize(
    ("kind", "typed", "keys", "answers"),
    [
        ("pick", "", "enter", [Answer(1, "m200")]),
        ("ask", "", "down enter", [Answer(1, "m201")]),
        ("pick", "29", "down enter", [Answer(1, "m129")]),
        ("pick", "other", "enter", []),
        ("ask", "MODEL-2", "enter", [Answer(1, "m2")]),
        ("ask", "other", "enter", [Answer(1, text="other")]),
        ("ask", "299", "enter", [Answer(1, "m299")]),
        ("ask", "299", "down enter", [Answer(1, text="299")]),
    ],
)
def test_a_long_list_scrolls_and_filters(screen, kind, typed, keys, answers):
    screen.get(Question(kind, "Model?", MODELS, default="m200", id=1))
    assert "Model?\n  model-" in screen.text and "▸ model-200" in screen.text and "201 of 300" in screen.text
    screen.type(typed)
    screen.press(keys)
    assert screen.sent == answers


@pytest.mark.parametrize("kind", ["ask", "pick", "confirm", "approval"])
def test_enter_alone_never_answers_over_a_draft(screen, kind):
    screen.type("draft")
    screen.get(Question(kind, "Which?", MODELS[:2], default="m0", id=1))
    screen.press("enter enter enter")
    assert not screen.sent and "▸" not in screen.text


def test_enter_alone_picks_nothing_for_the_model(screen):
    screen.get(Question("ask", "Which?", MODELS[:2], call_id="c", id=1))
    screen.type("x")
    screen.press("backspace enter")
    assert not screen.sent
    screen.press("down enter")
    assert screen.sent == [Answer(1, "m0")]


@pytest.mark.parametrize("count", [2, 12])
def test_long_options_wrap_if_there_is_room_for_all_of_them(screen, count):
    options = tuple(Option(str(n), f"{'long ' * 20}label", f"{'long ' * 9}detail") for n in range(count))
    screen.get(Question("ask", "Which?", options, call_id="c", id=1))
    assert screen.text.count("label") == screen.text.count("detail") == (2 if count == 2 else 0)


def test_a_command_at_the_models_question_is_run_and_a_path_is_an_answer(screen):
    screen.get(Question("ask", "Where?", MODELS[:2], call_id="c", id=1))
    for line in ("/detach", "/tmp"):
        screen.type(line)
        screen.press("enter")
    assert screen.sent == [Prompt("/detach"), Answer(1, text="/tmp")]


def test_the_end_of_a_draft_is_no_approval_until_enter_is_pressed_again(screen):
    screen.type("are you read")
    screen.get(APPROVAL)
    for line in ("y", " now"):
        screen.type(line)
        screen.press("enter")
    assert not screen.sent and screen.scene.composer.draft.text.endswith("y now")
    screen.type("y")
    screen.press("enter")
    assert not screen.sent and "Enter again" in screen.text
    screen.press("enter")
    assert screen.sent == [Answer(1, "y")]


def test_a_question_waits_while_a_draft_is_erased_to_be_written_anew(screen, monkeypatch):
    monkeypatch.setattr(questions, "TYPING_PAUSE_S", 600)
    screen.type("no")
    screen.get(APPROVAL)
    screen.press("ctrl+u")
    assert "Allow" not in screen.text
    screen.type("yes")
    screen.press("enter")
    assert screen.sent == [Prompt("yes")] and "Allow" in screen.text


def test_a_question_that_is_withdrawn_leaves_the_history_search_open(screen):
    screen.press("ctrl+r")
    screen.get(Question("line", "Where?", (), id=1), events.Settled(1))
    assert "Earlier messages" in screen.text
    screen.press("escape")
    assert "Describe a task" in screen.text and not screen.sent


def test_set_up_shows_its_activity_and_the_banner_follows_it(screen):
    screen.get(interaction.Info("Welcome."), events.Activity("checking the key"), interaction.Status())
    assert "checking the key" in screen.text.splitlines()[-1] and screen.scene.is_animated
    screen.get(SESSION)
    assert "checking" not in screen.text and not screen.scene.is_animated
    assert screen.text.index("Welcome.") < screen.text.index("bosun") < screen.text.index("the-model")


def test_a_retry_removes_the_partial_reply_and_counts_down(screen):
    screen.get(
        events.TurnStarted(), events.Reply("kept"), events.ThinkingDelta("void"), events.TextDelta("void")
    )
    screen.get(events.Retrying("Overloaded", 30))
    assert "↻ Overloaded" in screen.text and re.search(r"retrying in \d\ds", screen.text.splitlines()[-1])
    screen.get(events.TextDelta("anew"), events.Reply("anew"), events.TurnEnded("budget_stop"))
    assert "void" not in screen.text and all(
        word in screen.text for word in ("kept", "anew", "at the budget")
    )


def test_the_footer_times_the_present_step(screen, monkeypatch):
    def shown_at(seconds, *happenings):
        monkeypatch.setattr(footer, "time", SimpleNamespace(monotonic=lambda: seconds))
        screen.get(*happenings)
        return screen.text.splitlines()[-1]

    shown_at(100, events.TurnStarted())
    shown_at(130, events.ModelAsked())
    assert "waiting 2.0s" in shown_at(132)
    shown_at(133, events.TextDelta("a"))
    assert "writing 4.0s · 10 tok/s" in shown_at(137, events.TextDelta("b" * 160))


def test_the_details_of_a_long_list_stay_whole_and_in_one_column(screen):
    options = tuple(Option(str(n), "word " * (1 + n % 2 * 20), "before this, just now") for n in range(20))
    screen.get(Question("pick", "Rewind to", options, id=1))
    rows = [row for row in screen.text.splitlines() if "word" in row]
    assert all(row.endswith("  before this, just now") and len(row) == 78 for row in rows)


def test_an_applied_branch_names_its_only_file(screen):
    screen.get(events.CallStarted("c", "apply_branch", {}, "bosun/one"))
    screen.get(events.Diff("c", "new.txt", 1, 0, "@@ -0,0 +1 @@\n+hi\n"))
    assert "new.txt" in screen.text


def test_a_rule_wraps_beside_its_option(screen):
    screen.get(Question("approval", "Allow it?", (Option("a", "always", "make " * 15),), call_id="c", id=1))
    assert f"\n{'':13}make" in screen.text


def test_a_typed_tab_is_kept(screen):
    screen.type("a")
    screen.press("tab enter")
    assert screen.sent[0].text == "a\t"


def offered(query, *paths):
    return interaction.Completions(query, tuple(map(interaction.Completion, paths)))


@pytest.mark.parametrize(
    ("typed", "back", "key", "result"),
    [
        ("see @main.p now", 7, "tab", "see @src/main.py now"),
        ("(@main.p), then", 10, "enter", "(@src/main.py ), then"),
        ("/perm auto", 7, "tab", "/permissions auto"),
        ("/permissions auto", 2, "enter", "/permissions auto"),
        ("/permissions auto", 12, "enter", "/permissions auto"),
        ("see @main.p", 7, "enter", "see @main.p"),
    ],
)
def test_a_completion_replaces_the_whole_word_at_the_cursor(screen, typed, back, key, result):
    screen.get(interaction.Commands((interaction.CommandInfo("permissions", "[mode]", "", ("auto",)),)))
    screen.type(typed)
    screen.press("left " * back)
    screen.get(offered("main.p", "src/main.py"))
    screen.press(key)
    sent = [request.text for request in screen.sent if isinstance(request, Prompt)]
    assert (sent, screen.scene.composer.draft.text) == (([typed], "") if result == typed else ([], result))


@pytest.mark.parametrize(("then", "result"), [("", "@music.txt "), ("x", "@mux")])
def test_tab_waits_for_offers_that_fit_the_word(screen, then, result):
    screen.type("@m")
    screen.get(offered("m", "main.py"))
    screen.type("u")
    screen.press("tab")
    screen.type(then)
    screen.get(offered(f"mu{then}", "music.txt"))
    assert screen.scene.composer.draft.text == result


def test_the_chosen_offer_stays_chosen_when_better_ones_come(screen):
    screen.type("@m")
    screen.get(offered("m", "ma", "mb"))
    screen.press("down")
    screen.get(offered("m", "m0", "ma", "mb"))
    screen.press("tab")
    assert screen.scene.composer.draft.text == "@mb "


@pytest.mark.parametrize("lines", [2, 40])
@pytest.mark.parametrize("is_edit", [False, True])
def test_all_of_an_approval_can_be_read_on_a_small_screen(screen, lines, is_edit):
    words = [f"word-{number}-{'x' * 40}" for number in range(lines)]
    subject = "a.txt" if is_edit else " ".join(words)
    diffs = (events.Diff("c", "a.txt", lines, 0, "@@ -0,0 +1 @@\n+" + "\n+".join(words)),) * is_edit
    options = [Option("s", "yes, this session", "make"), Option("a", "yes, always in this project", "make")]
    options = (Option("y", "yes, once"), *options, Option("d", "no", "you can type a reason"))
    screen.size = 58, 15
    screen.get(
        events.CallStarted("c", "tool", {}, subject.replace(" ", "\n")),
        Question("approval", "Allow it?", options, "The reason.", None, "c", subject, diffs),
    )
    seen = screen.text
    assert "The reason." in seen and words[-1] in seen and ("PgUp" in seen) == (lines > 2)
    for _ in range(15 * (lines > 2)):
        screen.press("pageup")
        seen += screen.text
    assert all(word in seen for word in words)
