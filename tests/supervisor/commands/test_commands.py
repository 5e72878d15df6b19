from bosun.protocol.events import Error, SessionStarted
from bosun.protocol.interaction import Commands, Copy, Status, Table
from bosun.protocol.requests import Prompt
from support.model import calls, runs, says


def test_help_lists_what_the_popup_does_and_a_mistake_says_what_to_do(front_end, model):
    ui = front_end()
    ui.command("/help")
    names = [f"/{info.name}" for info in ui.seen(Commands)[0].commands]
    assert [row[0].split()[0] for table in ui.seen(Table)[:2] for row in table.rows] == names
    for line, advice in {
        "/permisions": "Did you mean /permissions?",
        "/theme drak": "Did you mean dark?",
        "/btw": "Give the note",
    }.items():
        assert ui.command(line) == "misused" and advice in ui.seen(Error)[-1].message, line
    assert not model.requests


def test_a_switch_lasts_for_the_session_and_keeps_the_prompt_cached(project, model, front_end):
    ui = front_end()
    ui.ask()
    ui.command("use auto")
    model.script(runs("touch a"))
    ui.ask_and_answer()
    assert "permission" not in project.saved and ui.seen(Status)[-1].permission == "auto"
    assert model.requests[1].messages[:2] == model.requests[0].messages
    ui.command("/permissions default acceptEdits")
    assert project.saved["permission"] == "accept-edits"


def test_approvals_are_listed_removed_and_reset(project, model, front_end):
    project.configure(
        allowed_commands=["make"], project_allowed={str(project.root): ["touch", "mkdir"], "/x": ["cc"]}
    )
    ui = front_end()
    ui.command("/permissions remove touch")
    ui.command("/permissions list")
    assert ui.seen(Table)[-1].rows == (("mkdir", "this project"), ("make", "everywhere"))
    ui.command("/permissions reset")
    assert project.saved["project_allowed"] == {"/x": ["cc"]} and project.saved["allowed_commands"] == [
        "make"
    ]
    model.script(runs("mkdir a"))
    ui.ask_and_answer("d")


def test_add_dir_and_sandbox_take_effect_at_once(project, model, front_end, bubblewrap):
    extra = project.write(project.base / "extra/keep").parent
    ui = front_end(permission="auto")
    ui.command(f"/add-dir {extra}")
    model.script(runs(f"touch {extra}/a ~/b"))
    ui.ask()
    ui.command("/sandbox off")
    model.script(runs("touch ~/c"))
    ui.ask()
    assert (extra / "a").exists() and not (project.home / "b").exists() and (project.home / "c").exists()
    assert (len(ui.seen(Status)[-1].added_folders), ui.seen(Status)[-1].sandbox) == (1, "off")


def test_clear_forgets_the_conversation_for_good_and_new_starts_a_session(project, model, front_end):
    ui = front_end()
    model.script(calls("scratchpad", text="a note"), says("**first** answer"))
    ui.ask("first task")
    ui.command("/copy")
    ui.command("/clear")
    ui.ask("second task")
    assert ui.seen(Copy) == [Copy("**first** answer")] and "first task" not in model.requests[-1].text
    assert "first task" in project.journal.read_text()
    ui.send(Prompt("/new"))
    ui.ask("third task")
    assert len({event.session_id for event in ui.seen(SessionStarted)}) == 2
    assert "second task" not in model.requests[-1].text


def test_commands_work_headless_and_a_path_is_no_command(project, model):
    run = project.bosun("run", "/help")
    assert run.code == 0 and "/permissions" in run.out
    assert project.bosun("run", "/nonesuch").code == 2 and not model.requests
    assert project.bosun("run", "/tmp is full").out == "Done.\n"
