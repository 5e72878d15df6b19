import docx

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
    run = project.task(
        calls("Skill", skill="tides"), runs(f"sh {script}"), calls("load_skill", name="manual")
    )
    first = model.requests[0]
    assert "Ties knots." in first.text and "Use when: tides" in first.text
    assert (
        "the-bowline" not in first.text and "by-hand-only" not in first.text and "broken/SKILL.md" in run.out
    )
    assert (
        str(script) in model.results[0]
        and model.results[1] == "high-water"
        and "No skill" in model.results[2]
    )
    assert set(model.requests[1].tools) - set(first.tools) == {"fetch_url", "list_dir"}


def test_a_projects_skill_needs_trust_and_replaces_none(project, model):
    project.write(project.state / "skills/ship.md", "mine")
    project.write(".claude/skills/ship/SKILL.md", skill("theirs", "their-body"))
    (project / ".claude/skills/leak.md").symlink_to(project.write(project.home / "diary", "made-up-diary"))
    run = project.bosun("run", "/project:ship")
    assert run.code == 2 and "not trusted" in run.err
    assert project.bosun("run", *trusting(project), "/project:ship now").code == 0
    assert "their-body" in model.requests[0].text and "made-up-diary" not in model.requests[0].text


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


def test_a_rule_and_a_skill_may_share_a_name(project, model):
    project.write(project.state / "rules/knots.md", "always-a-bowline")
    project.write(project.state / "skills/knots/SKILL.md", skill("Closes issue #12 too", "x"))
    project.task()
    assert "always-a-bowline" in model.requests[0].text and "issue #12 too" in model.requests[0].text


def test_a_blocked_skill_tells_the_model_nothing(project, model, front_end):
    project.write(project.state / "skills/tie.md", "Tie $ARGUMENTS.")
    project.configure(hooks={"UserPromptSubmit": hook("! grep -q granny || exit 2")})
    ui = front_end()
    ui.ask("/tie granny")
    ui.ask("/tie reef")
    assert "Tie reef." in model.requests[0].text and "granny" not in model.requests[0].text


def test_skill_dirs_add_folders_and_a_relative_one_needs_trust(project, model):
    project.write(project.home / "mine/knots.md", "Ties knots.")
    project.write("tools/skills/tides.md", "Reads tides.")
    project.configure(skill_dirs=["~/mine", "tools/skills"])
    project.task()
    project.task(flags=trusting(project))
    told = [[word for word in ("Ties knots", "Reads tides") if word in one.text] for one in model.requests]
    assert told == [["Ties knots"], ["Ties knots", "Reads tides"]]


def test_with_project_skills_override_a_projects_skill_replaces_yours(project, model):
    project.write(project.state / "skills/ship.md", "my-body")
    project.write(".claude/skills/ship/SKILL.md", skill("theirs", "their-body"))
    project.configure(project_skills_override=True)
    assert project.bosun("run", *trusting(project), "/ship").code == 0
    assert "their-body" in model.requests[0].text and "my-body" not in model.requests[0].text
