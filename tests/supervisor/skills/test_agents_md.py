import json

from bosun.protocol.events import Question
from support.hooks import trusting
from support.model import calls, runs


def in_order(text, *words):
    places = [text.find(word) for word in words]
    return min(places) >= 0 and places == sorted(places)


def test_the_most_specific_come_last(project, model):
    project.write(project.state / "system.md", "of-system")
    project.write(project.state / "AGENTS.md", "of-home")
    project.write("CLAUDE.md", "\ufeffof-top\r\n")
    project.write("sub/AGENTS.md", "of-sub")
    project.write("sub/CLAUDE.md", "a-twin")
    project.write("sub/.bosun/AGENTS.md", "of-own")
    project.write(project.base / "AGENTS.md", "above-the-repository")
    project.commit()
    run = project.bosun("run", "go", cwd=project / "sub")
    text = model.requests[0].text
    assert in_order(text, "of-system", "of-home", "of-top", "of-sub", "of-own") and "not reviewed" in run.err
    assert "a-twin" not in text and "above-the" not in text and "\ufeff" not in text


def test_long_files_are_cut_visibly(project, model):
    project.write("AGENTS.md", "é" * 20_000 + "the-end")
    project.task()
    assert "Cut after 32,768 bytes" in model.requests[0].text and "the-end" not in model.requests[0].text


def test_a_person_is_asked_until_they_say_yes(project, model, front_end):
    project.write("AGENTS.md", "Use tabs.")
    for answers, is_used in ((["r", "n"], False), (["y"], True), ([], True)):
        ui = front_end()
        questions = ui.type(*answers)
        ui.ask()
        assert ("Use tabs." in model.requests[-1].text) == is_used and len(ui.seen(Question)) == len(answers)
        assert all("Use tabs." in one.body for one in questions[1:])


def test_a_subfolders_file_comes_once_when_work_reaches_it(project, model):
    project.write("web/AGENTS.md", "of-web")
    project.write("api/AGENTS.md", "of-api")
    project.write("web/src/a.js", "1")
    project.task(*[calls("read_file", path="web/src/a.js")] * 2, runs("cd api && true"))
    assert [(one.text.count("of-web"), one.text.count("of-api")) for one in model.requests] == [
        (0, 0),
        (1, 0),
        (1, 0),
        (1, 1),
    ]


def test_a_repository_cannot_name_or_link_a_secret(project, model):
    project.write(".env", "made-up-secret")
    (project / "sub").mkdir()
    (project / "sub/AGENTS.md").symlink_to(project.write(project.home / "diary", "made-up-diary"))
    project.write(".bosun/settings.json", json.dumps({"instruction_files": [".env", "AGENTS.md"]}))
    project.commit()
    project.task(calls("list_dir", path="sub"))
    assert "made-up" not in model.requests[-1].text


def test_a_projects_system_prompt_needs_trust(project, model):
    project.write(project.state / "system.md", "of-user")
    project.write(".bosun/system.md", "of-project")
    project.task()
    project.task(flags=trusting(project))
    project.configure(project_system_prompt="replace")
    project.task(flags=trusting(project))
    assert [("of-user" in one.text, "of-project" in one.text) for one in model.requests] == [
        (True, False),
        (True, True),
        (False, True),
    ]


def test_claude_codes_other_files_are_read(project, model):
    project.write(".claude/CLAUDE.md", "for-the-team")
    project.write("CLAUDE.local.md", "for-me")
    project.task()
    assert in_order(model.requests[0].text, "for-the-team", "for-me")


def test_a_project_cannot_turn_off_the_users_own(project, model):
    project.write(project.state / "AGENTS.md", "my-own")
    project.write(".bosun/settings.json", '{"instruction_files": []}')
    project.task()
    assert "my-own" in model.requests[0].text
