import pytest

from bosun.protocol.checkpoints import Checkpoint, Origin
from bosun.protocol.events import Error, Past, Question, Said, TurnEnded
from bosun.protocol.interaction import Cleared, Info, Returned, Table
from bosun.protocol.requests import Prompt
from bosun.supervisor.checkpoints.undo import half_redone, in_effect, last_undo
from support.model import calls, runs, says
from support.trees import tree
from support.waiting import until


def writes(path, content="x"):
    return calls("write_file", path=path, content=content)


def names(project):
    return sorted(set(tree(project.root)) - {"README.md"})


@pytest.fixture
def ui(front_end):
    return front_end(permission="auto")


def test_the_forms_of_undo(project, model, ui):
    model.script(writes("a"), writes("b"), says("."), writes("c"), writes("d"), writes("e"))
    ui.ask("first")
    ui.ask("second")
    ui.command("/undo latest")
    assert names(project) == ["a", "b", "c", "d"]
    ui.command("/undo")
    assert names(project) == ["a", "b"]
    ui.command("/undo 1", "y")
    assert names(project) == ["b"]
    ui.command("/checkpoints")
    first, second = ui.seen(Table)[-2:]
    assert first.title.startswith("first") and [row[2] for row in first.rows] == ["a (undone)", "b"]
    assert len(second.rows) == 3 and second.rows[0][1] == "Edit"
    ui.command("/undo all", "n")
    assert names(project) == ["b"]
    ui.command("/undo all", "")
    assert names(project) == [] and ui.command("/undo") == "failed"
    assert ui.command("/undo lastest") == "misused" and "Did you mean latest" in ui.seen(Error)[-1].message
    ui.ask()
    assert "undid changes to these files: c, d" in model.requests[-1].messages[-1]["content"]


def test_a_file_that_may_hold_the_users_work_is_asked_about_and_redo_brings_it_back(project, model, ui):
    model.script(writes("a"), writes("b"), writes("c"))
    ui.ask()
    project.write("a", "mine")
    project.write("b", "mine too")
    ui.command("/undo", None)
    assert names(project) == ["a", "b", "c"]
    ui.command("/undo", "", "y")
    assert "a changed after the agent edited it" in ui.seen(Question)[-2].title and names(project) == ["a"]
    ui.command("/redo")
    assert (project / "b").read_text() == "mine too" and names(project) == ["a", "b", "c"]

    model.script(runs("touch d e"))
    ui.ask()
    ui.events.clear()
    ui.command("/undo", "k", "e", "go on")
    assert ("remove", "e", "changed during a command") in ui.seen(Table)[0].rows
    assert names(project) == ["a", "b", "c", "e"]


def test_a_resumed_session_hears_of_an_undo_and_a_redo_that_were_made_elsewhere(project, model, front_end):
    project.task(writes("a"))
    ui = front_end()  # It only runs commands, so it is not the one to continue.
    assert ui.command("/undo", "y") == ui.command("/redo") == "success"
    ui.close()
    ui.process.wait()
    project.configure(provider=None, model=None, base_url=None)
    assert project.bosun("undo", "--json").events("table")[0]["rows"] == [["removed", "a"]]
    ui = front_end(resume_latest=True)
    lines = [e.text for e in ui.next(Past).events if isinstance(e, Info)]
    assert lines == [f"{verb} “do the task”: 1 file changed." for verb in ("Undid", "Redid", "Undid")]
    ui.ask()
    assert "undid changes to these files: a" in model.requests[-1].messages[-1]["content"]


def test_undo_git_discards_unstaged_changes_and_redo_brings_them_back(project, ui):
    project.commit()
    project.write("README.md", "mine")
    project.write("untracked")
    ui.command("/undo git", "")
    assert (project / "README.md").read_text() == "mine"
    ui.command("/undo git", "y")
    assert (project / "README.md").read_text() == "Hello.\n" and names(project) == ["untracked"]
    ui.command("/redo")
    assert (project / "README.md").read_text() == "mine"


def said(request):
    return [word for word in ("one", "two", "three", "four", "other") if f"prompt {word}" in request.text]


def take_turns(model, ui, *words):
    for word in words:
        model.script(runs(f"touch {word}"))
        ui.ask(f"prompt {word}")


def test_rewind_restores_code_conversation_or_both_unless_the_user_backs_out(project, model, ui):
    take_turns(model, ui, "one", "two", "three", "four")
    ui.command("/rewind", "", None)
    assert len(names(project)) == 4 and not ui.seen(Cleared) and not ui.seen(Returned)
    for choice, returned, part, files, prompts in [
        ("", "prompt four", "", ["one", "three", "two"], ["one", "two", "three"]),
        ("prompt three", "prompt three", "code only", ["one", "two"], ["one", "two", "three"]),
        ("prompt two", "prompt two", "conversation only", ["one", "two"], ["one"]),
    ]:
        ui.events.clear()
        ui.command("/rewind", choice, part)
        assert names(project) == files and ui.seen(Returned) == [Returned(returned)], part
        ui.ask("prompt other")
        assert said(model.requests[-1]) == [*prompts, "other"], part
        assert model.requests[-1].raw.startswith(model.requests[1].raw.removesuffix(b"]}")), part
    assert "kept the later state of these files: two." in model.requests[-1].text


def test_an_abandoned_line_can_be_returned_to_with_its_files_also_after_a_restart(
    project, model, ui, front_end
):
    take_turns(model, ui, "one", "two", "three")
    ui.command("/rewind", "prompt two", "")
    model.script(runs("touch other; echo changed > one"))
    ui.ask("prompt other")
    ui.close()
    ui.process.wait()
    ui = front_end(resume_latest=True, permission="auto")
    assert [e.text.split(".")[0] for e in ui.next(Past).events if isinstance(e, Said | Info)] == [
        "prompt one",
        "Rewound the code: 2 files changed",
        "The conversation is rewound",
        "prompt other",
    ]
    ui.command("/rewind", "↩ prompt three", "")
    assert names(project) == ["one", "three", "two"] and (project / "one").read_text() == ""
    ui.ask("go on")
    assert said(model.requests[-1]) == ["one", "two", "three"]
    ui.command("/undo", "")
    assert names(project) == ["one", "two"]
    ui.command("/rewind", "↩ prompt other", "")
    assert names(project) == ["one", "other"] and (project / "one").read_text() == "changed\n"
    ui.command("/cost")
    assert ("requests", "9") in ui.seen(Table)[-1].rows


def test_a_fork_has_the_conversation_and_can_undo_it(project, model, ui):
    take_turns(model, ui, "one", "two", "three")
    ui.command("/permissions accept-edits")
    ui.command("/fork")
    assert "a fork of" in ui.next(Info).text
    ui.ask("prompt other")
    assert (
        said(model.requests[-1]) == ["one", "two", "three", "other"]
        and "Edits run without" in model.requests[-1].text
    )
    ui.command("/rewind", "prompt three", "")
    assert names(project) == ["one", "two"]
    journals = [path.read_text() for path in project.state.glob("sessions/*/journal.jsonl")]
    assert sorted("prompt other" in journal for journal in journals) == [False, True]


def test_sessions_in_one_folder_keep_to_their_own_changes(project, model, ui, front_end):
    model.script(runs("touch waiting; until test -e go; do sleep 0.01; done"))
    ui.send(Prompt("wait"))
    until((project / "waiting").exists)
    other = front_end(permission="auto")
    model.script(writes("theirs"))
    other.ask()
    project.write("go")
    ui.next(TurnEnded)
    model.script(writes("theirs later"))
    other.ask()
    ui.command("/undo", "y")
    assert names(project) == ["theirs", "theirs later"]
    other.command("/undo")
    ui.command("/redo")
    assert names(project) == ["go", "theirs", "waiting"]


def test_a_folder_that_a_command_closed_is_opened_again(project, model, ui, bubblewrap):
    project.write("src/a").parent.chmod(0o755)
    before = tree(project.root)
    model.script(runs("chmod 644 src; chmod 000 README.md"))
    ui.ask()
    assert ui.command("/undo", "y") == "success" and tree(project.root) == before


def test_a_redo_that_was_cut_short_can_be_undone_and_redone_whole():
    def checkpoint(number, kind, *reverses, was_cut=False):
        return Checkpoint(number, Origin(kind, "", "", number, number, reverses=reverses), 1, (), was_cut)

    made = [
        checkpoint(1, "edit"),
        checkpoint(2, "edit"),
        checkpoint(3, "undo", 2),
        checkpoint(4, "redo", 3, was_cut=True),
    ]
    assert half_redone(made) == [made[1]]
    assert [one.id for one in last_undo(in_effect([*made, checkpoint(5, "undo", 2)]))] == [3, 4, 5]
