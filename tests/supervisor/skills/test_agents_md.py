import json

from bosun.protocol.events import Question
from support.model import calls, runs


def in_order(text, *words):
    places = [text.find(word) for word in words]
    return min(places) >= 0 and places == sorted(places)


def test_the_most_specific_come_last_and_a_long_one_is_cut_visibly(project, model):
    in_turn = {
        project.state / "system.md": "of-system",
        project.state / "AGENTS.md": "of-home",
        "CLAUDE.md": "of-top",
        "sub/AGENTS.md": "of-sub",
        "sub/.bosun/AGENTS.md": "of-own",
    }
    for name, words in in_turn.items():
        project.write(name, f"\ufeff{words}\r\n")
    project.write(".claude/CLAUDE.md", "for-the-team")
    project.write("CLAUDE.local.md", "for-me" + "é" * 20_000 + "the-end")
    project.write("sub/CLAUDE.md", "a-twin")
    project.write(project.base / "AGENTS.md", "above-the-repository")
    project.commit()
    run = project.bosun("run", "go", cwd=project / "sub")
    text = model.requests[0].text
    assert in_order(text, *in_turn.values()) and in_order(text, "for-the-team", "for-me")
    assert "not reviewed" in run.err and "Cut after 32,768 bytes" in text
    assert [words for words in ("a-twin", "above-the", "\ufeff", "the-end") if words in text] == []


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


def test_a_repository_cannot_name_or_link_a_secret_nor_turn_off_the_users_own(project, model):
    project.write(project.state / "AGENTS.md", "my-own")
    project.write(".env", "made-up-secret")
    (project / "sub").mkdir()
    (project / "sub/AGENTS.md").symlink_to(project.write(project.home / "diary", "made-up-diary"))
    project.write(".bosun/settings.json", json.dumps({"instruction_files": [".env", "AGENTS.md"]}))
    project.commit()
    project.task(calls("list_dir", path="sub"))
    assert "made-up" not in model.requests[-1].text
    project.write(".bosun/settings.json", '{"instruction_files": []}')
    project.task()
    assert "my-own" in model.requests[-1].text
