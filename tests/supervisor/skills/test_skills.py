import re

from bosun.protocol.interaction import Table
from support.hooks import hook, trusting
from support.model import calls, delegates, runs, says, writes
from support.skills import skill


def test_skills_from_every_root_are_listed_and_loaded_on_demand(project, model, bubblewrap):
    project.write(project.home / ".agents/skills/knots.md", "# Knots\n\nTies knots.\n\nthe-bowline")
    tides = "\ufeff" + skill("Use when: tides", "Run ${CLAUDE_SKILL_DIR}/go.sh", tools="fetch_url, LS")
    project.write(project.state / "skills/tides/SKILL.md", tides.replace("\n", "\r\n"))
    script = project.write(project.state / "skills/tides/go.sh", "echo high-water")
    project.write(project.home / ".claude/skills/broken/SKILL.md", "---\nname: broken\n")
    project.write(
        project.home / ".claude/skills/manual/SKILL.md",
        skill("by-hand-only", "x", **{"disable-model-invocation": "true"}),
    )
    project.write(project.state / "rules/fix.md", "a-rule-of-the-same-name")
    project.write(project.state / "skills/fix/SKILL.md", skill("Closes issue #12 too", "x"))
    run = project.task(
        calls("Skill", skill="tides"), runs(f"sh {script}"), calls("load_skill", name="manual")
    )
    first = model.requests[0]
    for words in ("Ties knots.", "Use when: tides", "a-rule-of-the-same-name", "issue #12 too"):
        assert words in first.text
    assert (
        "the-bowline" not in first.text and "by-hand-only" not in first.text and "broken/SKILL.md" in run.out
    )
    assert (
        str(script) in model.results[0]
        and model.results[1] == "high-water"
        and "No skill" in model.results[2]
    )
    assert set(model.requests[1].tools) - set(first.tools) == {"fetch_url", "list_dir"}


def test_a_projects_skills_and_system_prompt_need_trust_and_replace_yours_only_if_you_say(project, model):
    def told(*arguments):
        assert project.bosun("run", *arguments).code == 0
        return set(re.findall(r"(?:my|their)-(?:system|folder|body|diary)", model.requests[-1].text))

    project.write(project.state / "system.md", "my-system")
    project.write(".bosun/system.md", "their-system")
    project.write(project.home / "mine/knots.md", "my-folder")
    project.write("tools/skills/tides.md", "their-folder")
    project.write(project.state / "skills/ship.md", skill("Ships", "my-body"))
    project.write(".claude/skills/ship/SKILL.md", skill("Ships", "their-body"))
    (project / ".claude/skills/leak.md").symlink_to(project.write(project.home / "diary", "my-diary"))
    project.configure(skill_dirs=["~/mine", "tools/skills"])
    run = project.bosun("run", "/project:ship")
    assert run.code == 2 and "not trusted" in run.err
    assert told("go") == {"my-system", "my-folder"}

    flags, folders = trusting(project), {"my-folder", "their-folder"}
    assert told(*flags, "/project:ship now") == {"my-system", "their-system", "their-body", *folders}
    project.configure(project_skills_override=True, project_system_prompt="replace")
    assert told(*flags, "/ship") == {"their-system", "their-body", *folders}


def test_rules_are_for_all_for_an_agent_or_for_paths(project, model):
    project.write(project.state / "rules/all.md", "for-all")
    project.write(project.state / "rules/one.md", skill("", "for-researchers", agent="researcher"))
    project.write(
        project.home / ".claude/rules/ts.md", skill("", "for-typescript", paths='["src/**/*.{ts,tsx}"]')
    )
    model.script_for("the errand", says("done"))
    project.task(
        delegates("the errand", role="researcher"), writes("src/a.py", ""), writes("src/x/a.tsx", "")
    )
    told = [
        [word for word in ("all", "researchers", "typescript") if f"for-{word}" in one.text]
        for one in model.requests
    ]
    assert told == [["all"], ["all", "researchers"], ["all"], ["all"], ["all", "typescript"]]


def test_the_person_loads_and_unloads(project, model, front_end):
    project.write(project.state / "rules/tabs.md", "use-tabs")
    project.write(project.state / "skills/knots/SKILL.md", skill("Knots", "the-bowline"))
    ui = front_end()
    assert [ui.command(f"/skill {one}") for one in ("load knots", "unload tabs", "load knot")] == [
        "success",
        "success",
        "misused",
    ]
    ui.command("/skills")
    assert [row[0] for row in ui.seen(Table)[-1].rows] == ["  tabs", "+ docx", "* knots"]
    ui.ask()
    assert "the-bowline" in model.requests[0].text and "use-tabs" not in model.requests[0].text
    ui.command("/compact")
    ui.ask()
    assert "the-bowline" in model.requests[-1].text


def test_the_bundled_skill_writes_a_word_document(project, model):
    import docx  # It is slow to import.

    project.write(
        "report.md", "# Tides\n\nSome **bold** words.\n\n- one\n\n| a | b |\n|---|---|\n| 1 | 2 |\n"
    )

    def follow(seen):
        return runs(next(line for line in seen.results[0].splitlines() if "write_docx.py" in line))

    assert project.task(calls("load_skill", name="docx"), follow).code == 0
    document = docx.Document(project / "report.docx")
    assert [(one.style.name, one.text) for one in document.paragraphs][:3] == [
        ("Heading 1", "Tides"),
        ("Normal", "Some bold words."),
        ("List Bullet", "one"),
    ]
    assert document.tables[0].cell(1, 1).text == "2"


def test_a_blocked_skill_tells_the_model_nothing(project, model, front_end):
    project.write(project.state / "skills/tie.md", "Tie $ARGUMENTS.")
    project.configure(hooks={"UserPromptSubmit": hook("! grep -q granny || exit 2")})
    ui = front_end()
    ui.ask("/tie granny")
    ui.ask("/tie reef")
    assert "Tie reef." in model.requests[0].text and "granny" not in model.requests[0].text
