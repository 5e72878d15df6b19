import json
import re
import resource
import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bosun.protocol.conversation import Text, User
from bosun.protocol.events import Error, Excerpt, Notice, Past, Reply, SessionStarted
from bosun.protocol.interaction import Table
from bosun.protocol.system.atomic import draft_beside
from bosun.protocol.system.linux import created_ns
from bosun.supervisor.admin.secrets import ProjectSecrets
from bosun.supervisor.journal.branches import current_branch
from bosun.supervisor.journal.entries import Rewound
from bosun.supervisor.journal.reader import NewerFormatError, parse_journal, read_saved, require_known_format
from bosun.supervisor.skills.memory import Memory
from bosun.supervisor.storage.folder_identity import project_name
from support.front_end import FrontEnd
from support.hooks import hook
from support.model import calls, delegates, runs, says, writes
from support.trees import tree

SAVED = Path(__file__).with_name("format_1")


def listed(project):
    return project.bosun("sessions", "--json").events("session")


def test_this_folders_sessions_come_first_and_any_resumes_by_id(project, model):
    ours = project.task(says("Ours.")).result["session_id"]
    other = project.write(project.base / "other" / "file").parent
    theirs = project.bosun("run", "--json", "elsewhere \x1b[31m", cwd=other).result["session_id"]
    assert [(one["session_id"], one["messages"]) for one in listed(project)] == [(ours, 2), (theirs, 2)]
    assert f"elsewhere ␛[31m  ({other})" in project.bosun("sessions").out
    shutil.copytree(project.root, moved := project.base / "renamed")  # As a move to another disk does.
    shutil.rmtree(project.root)
    run = project.bosun("continue", "more", cwd=moved)
    assert run.code == 2 and f"bosun resume {ours}" in run.err and theirs not in run.err
    run = project.bosun("resume", ours[-6:], "go", "on", cwd=moved)
    assert run.code == 0 and "Ours." in model.requests[-1].text and f"now works in {moved}" in run.err
    assert project.bosun("continue", "--json", "more", cwd=moved).result["session_id"] == ours


def test_what_is_kept_of_a_project_follows_its_renamed_folder_and_no_other(project, model):
    try:
        created_ns(bytes(project.root))
    except OSError:
        pytest.skip("This file system keeps no creation times.")
    project.commit()
    project.task(writes("side.txt", "x"), flags=["--worktree", "side"])
    session = project.task(runs("git rm -q README.md && git commit -qm Gone")).result["session_id"]
    env = {**project.env, "BOSUN_HOME": str(project.state)}
    ProjectSecrets(project.root, env).save("TOKEN", lambda _: b"made-up-value", is_global=False)
    project.write(project.state / "memory" / f"{project_name(project.root)}.md", "- Prefers tabs.\n")
    old, project.root = project.root, project.root.rename(project.base / "renamed")
    old.mkdir()
    assert project.bosun("undo").code == 0 and (project / "README.md").exists() and not any(old.iterdir())
    assert "Gone" not in project.git("log") and project.bosun("undo", "--worktree", "side").code == 0
    assert not (project / ".bosun/worktrees/side/side.txt").exists()
    assert project.task(command="continue").result["session_id"] == session
    assert f"moved from {old} to {project.root}" in model.requests[-1].text
    assert (project.state / "memory" / f"{project_name(project.root)}.md").exists()

    def secrets_in(folder):
        return ProjectSecrets(folder, env).listing(is_global=False)[0]

    assert secrets_in(project.root) == ["TOKEN"] and secrets_in(old) == []
    again = project.root.rename(project.base / "again")
    assert secrets_in(shutil.copytree(again, project.base / "copy")) == []
    assert secrets_in(again) == ["TOKEN"]
    # Another project uses the path and leaves it, before the first is opened in its new place.
    last = again.rename(project.base / "last")
    again.mkdir()
    ProjectSecrets(again, env).save("THEIRS", lambda _: b"made-up", is_global=False)
    again.rmdir()
    assert "THEIRS" not in secrets_in(last)


def test_a_session_is_exported_and_removed(project):
    run = project.task(
        runs("echo '```'"), calls("write_file", path="a", content="new\n"), says("All *done*.")
    )
    session = run.result["session_id"]
    text = project.bosun("sessions", "export", session).out
    assert "## You\n\ndo the task\n\n## bosun" in text and "\n```\n````" in text
    assert "+new" in text and text.endswith("All *done*.\n")
    assert project.bosun("sessions", "rm", session, "..").code == 2 and listed(project)
    assert project.bosun("sessions", "rm", session).code == 0 and not listed(project)


def test_an_open_session_is_neither_removed_nor_resumed_and_its_pid_is_named(project, front_end):
    holder = front_end()
    holder.ask()
    [session] = (one["session_id"] for one in listed(project))
    run = project.bosun("sessions", "rm", session)
    assert run.code == 1 and f"pid {holder.process.pid}" in run.err
    ui = front_end()
    assert (
        ui.command(f"/resume {session}") == "failed"
        and f"pid {holder.process.pid}" in ui.seen(Error)[0].message
    )
    assert ui.ask().outcome == "success"


def test_rename_export_and_resume_in_a_session(project, model, front_end):
    ui = front_end()
    ui.ask("about logins")
    ui.command("/rename Login bug")
    ui.command("/export")
    assert next(project.state.glob("exports/*.md")).read_text().startswith("# Login bug\n")
    assert (
        ui.command("/export README.md", "") == "misused" and (project / "README.md").read_text() == "Hello.\n"
    )
    ui.command("/new")
    ui.command("/resume", "login bug")
    assert (
        ui.next(SessionStarted) == ui.seen(SessionStarted)[0]
        and ui.next(Past).events[0].text == "about logins"
    )


def test_a_side_question_extends_the_request_and_leaves_no_trace(model, front_end):
    ui = front_end()
    ui.ask()
    model.script(says("Because."))
    ui.command("/ask but why?")
    ui.ask()
    first, aside, last = model.requests
    assert Reply("Because.") in ui.events and aside.raw.startswith(first.raw.removesuffix(b"]}"))
    assert "but why" in aside.text and "but why" not in last.text and "Because" not in last.text


def test_saved_notes_reach_later_sessions_and_can_be_changed(project, model, front_end):
    project.task(calls("save_memory", note="Use tabs.\nAlways."), calls("save_memory", note="x" * 9000))
    assert "does not fit" in model.results[1]
    project.task(calls("save_memory", note="planted"), mode="readonly")
    ui = front_end()
    ui.ask()
    assert "- Use tabs. Always." in model.requests[-1].messages[0]["content"]
    ui.command("/memory add Test first.")
    ui.command("/memory edit 1", "Use spaces.")
    assert ui.seen(Table)[-1].rows == (("1", "Use spaces."), ("2", "Test first."))
    assert ui.command("/memory remove 3") == "misused"
    ui.command("/memory clear")
    ui.ask()
    assert "have been deleted" in model.requests[-1].messages[-1]["content"]


def test_a_resume_gets_over_a_damaged_first_line_and_removes_the_draft_that_a_kill_left(project, model):
    project.task(says("Kept."))
    project.journal.write_bytes(b"garbage" + project.journal.read_bytes())
    (draft := Path(draft_beside(str(project.journal.with_name("summary.json"))))).touch()
    run = project.bosun("continue", "go on")
    assert run.code == 0 and "damaged lines" in run.err and "Kept." in model.requests[-1].text
    assert not draft.exists() and project.bosun("continue", "go on").code == 0


def test_a_name_may_have_spaces_and_a_session_with_only_a_name_is_not_the_latest(project, model):
    project.task(says("Kept."))
    project.bosun("continue", "/rename login bug")
    project.bosun("run", "/rename empty")
    for words in (["continue"], ["resume", "login bug"]):
        assert project.bosun(*words, "go on").code == 0 and "Kept." in model.requests[-1].text


def test_an_export_closes_an_open_fence_and_needs_its_folder(project):
    session = project.task(says("See:\n````py\n```\ncut")).result["session_id"]
    assert project.bosun("sessions", "export", session).out.endswith("cut\n````\n")
    assert project.bosun("continue", "/export out/").code == 2 and not (project / "out").exists()


def test_removing_a_note_from_an_oversized_memory_keeps_the_others(tmp_path):
    memory = Memory(tmp_path, tmp_path)
    memory.path.parent.mkdir()
    memory.path.write_text("".join(f"- note {n}\n" for n in range(5000)))
    memory.change(lambda notes: notes[1:])
    assert memory.path.read_text().count("\n") == 4999


def test_a_full_disk_stops_the_turn_and_the_session_goes_on_afterwards(project, model, front_end):
    ui = front_end(permission="auto")
    ui.ask()
    unlimited = resource.prlimit(ui.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(
        ui.process.pid, resource.RLIMIT_FSIZE, (project.journal.stat().st_size + 200, unlimited[1])
    )
    model.script(runs("touch never " + "#" * 500))
    assert ui.ask().outcome == "failed" and "Free some space" in ui.seen(Error)[0].message
    assert not (project / "never").exists()
    resource.prlimit(ui.process.pid, resource.RLIMIT_FSIZE, unlimited)
    assert ui.ask().outcome == "success" and all(map(json.loads, project.journal.read_text().splitlines()))


def test_a_session_saved_in_format_1_opens_whole(project, model):
    shutil.copytree(SAVED / "sessions", project.state / "sessions")
    [one] = listed(project)
    assert (one["title"], one["messages"]) == ("The fixture", 10)
    run = project.bosun("resume", one["session_id"], "go on")
    assert run.code == 0 and "damaged" not in run.err
    request = model.requests[-1].text
    assert all(words in request for words in ("plan a greeting", "The summary.", "say more", "undid changes"))
    assert "abandoned prompt" not in request
    assert "+hello" in project.bosun("sessions", "export", one["session_id"]).out


def test_checkpoints_saved_in_format_1_open_whole(project):
    shutil.copytree(
        SAVED / "checkpoints", store := project.state / "checkpoints" / project_name(project.root)
    )
    for name in ("heads", "intents"):  # git keeps no empty folder.
        (store / name).mkdir(exist_ok=True)
    assert "write_file hello.txt" in project.bosun("checkpoints").out
    assert "+hello" in project.bosun("run", "/diff turn").out


@given(st.lists(st.none() | st.integers(0, 99), max_size=25))
def test_a_rewind_restores_the_line_as_it_was_then(moves):
    entries, line, before = [], [], {}
    for now, move in enumerate(moves):
        before[now] = line
        if move is None or not now:
            entries.append(User((Text("x"),), at=now))
            line = [*line, entries[-1]]
        else:
            entries.append(Rewound(to=move % now, at=now))
            line = before[move % now]
        assert current_branch(entries) == line


def test_a_resumed_session_works_in_its_own_worktree_under_its_rules(project, model):
    project.commit()
    project.write(".bosun/settings.local.json", '{"permissions": {"deny": ["Edit(README.md)"]}}')
    session = project.task(flags=["--worktree", "side"]).result["session_id"]
    own = project / ".bosun/worktrees/side"
    other = project.write(project.base / "elsewhere/other/lib/file").parents[1]
    model.script(writes("a.txt", "x") + writes("README.md", "x") + writes(f"{other}/lib/b.txt", "x"))
    run = project.bosun(
        "resume", session, "--permission-mode", "auto", "--add-dir", "lib", "go on", cwd=other
    )
    assert f"belongs to {own}, so it works there" in run.err and "deny rule" in model.results[1]
    assert (own / "a.txt").exists() and (other / "lib/b.txt").exists() and not (other / "a.txt").exists()


def test_the_picker_and_the_resume_command_go_to_the_sessions_folder(project, model, closing):
    project.configure(hooks={"SessionStart": hook("echo Started in $PWD.")})
    first, ours = project.root, project.task().result["session_id"]
    second = project.root = project.write(project.base / "other/file").parent
    theirs = project.task().result["session_id"]
    ui = closing(FrontEnd(project, picks_session=True, attendance="present"))
    ui.type(ours)
    assert ui.next(SessionStarted).cwd == str(first) and str(first) in ui.next(Notice).message
    for command, folder in [("/new", first), (f"/resume {theirs}", second), ("/new", second)]:
        ui.command(command)
        assert ui.next(SessionStarted).cwd == str(folder)
    ui.ask()
    assert f"Started in {second}." in model.requests[-1].text and str(first) not in model.requests[-1].text


def test_a_fork_of_a_fork_has_its_long_outputs_and_transcripts_when_the_others_are_deleted(
    project, model, front_end
):
    def read_on(seen):
        path = re.search(r"/\S+/spool/\w+\.txt", seen.results[0])[0]
        return calls("read_file", path=path, start_line=50_000, end_line=50_000) + runs(f"grep -c . {path}")

    ui = front_end(permission="auto")
    model.script(runs("seq 100000"), delegates("look around"))
    model.script_for("look around", says("All is well."))
    ui.ask()
    for _ in range(2):
        ui.command("/fork")
        ui.next(SessionStarted)
    assert project.bosun("sessions", "rm", *(one.session_id for one in ui.seen(SessionStarted)[:2])).code == 0
    model.script(read_on)
    ui.ask()
    assert "50000" in model.results[-2] and model.results[-1].strip() == "100000"
    [transcript] = project.journal.parent.glob("helpers/*")
    ui.command(f"/helpers {transcript.name}")
    assert "All is well." in str(ui.seen(Excerpt))


@pytest.mark.parametrize(
    "newer",
    [
        b'{"type":"header","version":2,"folders":[]}\nENTRIES{"torn',
        b'{"type":"header","version":"2.0"}\nENTRIES',
        b'{"format":2}\r\nENTRIES',
        b'["bosun",2]\nENTRIES',
        b'{"version":2}',
        b"\x28\xb5\x2f\xfd compressed",
    ],
)
def test_a_newer_format_is_recognized_whatever_it_looks_like(tmp_path, newer):
    (tmp_path / "journal.jsonl").write_bytes(newer.replace(b"ENTRIES", b'{"type":"named","name":"a"}\n'))
    for read in (require_known_format, read_saved):
        with pytest.raises(NewerFormatError):
            read(tmp_path)


def test_a_journal_from_a_newer_version_is_left_untouched(project):
    session = project.task(writes("a.txt", "x")).result["session_id"]
    entries = project.journal.read_bytes().partition(b"\n")[2]
    Path(draft_beside(str(project.journal))).touch()
    for words, newer in (
        (["continue"], b"\x28\xb5\x2f\xfd compressed"),
        (["resume", session], b'{"type":"header","version":2}\n%b{"torn' % entries),
    ):
        project.journal.write_bytes(newer)
        before = tree(project.journal.parent)
        run = project.bosun(*words, "go on")
        assert run.code == 2 and "Update bosun" in run.err, newer
        assert [one["title"] for one in listed(project)] == ["(saved by a newer bosun)"]
        assert tree(project.journal.parent) == before
    assert project.bosun("undo").code == 0 and tree(project.journal.parent) == before


@pytest.mark.parametrize(
    "first", [b"\0\0\0", b'{"type":"header","version":1}', b'{"type":"named","name":"a"}']
)
def test_a_damaged_or_missing_header_is_no_newer_format(first):
    saved = parse_journal(first + b'\n{"type":"named","name":"b"}\n', "id")
    assert saved.damaged_lines == [1] and [entry.name for entry in saved.entries] == ["b"]
