"""Deny rules on paths hold for scripts too."""

from support.model import runs

SECRET = "made-up-value"


def script(project, text):
    return runs(f"sh {project.write(project.base / f's{abs(hash(text))}.sh', text)}")


def test_a_pattern_masks_files_that_are_made_later_too(project, model, bubblewrap):
    rules = {"pem": "Read(**/*.pem)", "one": "Read(glob:**/*.one)", "two": "Read(//**/*.two)"}
    for kind in rules:
        project.write(f"{kind}/deep/down/a.{kind}", SECRET)
    project.write("b.txt", "shown")
    project.configure(permissions={"deny": [*rules.values()]})
    make = "echo made-up-$(echo value) > $k/new.$k; mv $k/deep $k/gone; cat $k/*/*/*.$k"
    project.task(
        script(project, f"for k in {' '.join(rules)}; do {make}; done"),
        script(project, "cat */new.* */*/*/a.* b.txt"),
        *(runs(f"grep -r made {kind}") for kind in rules),
    )
    assert model.results[1] == "shown" and SECRET not in model.requests[-1].text
    for kind, result in zip(rules, model.results[2:], strict=True):
        assert (
            f"Hidden from this command by a deny rule: {kind}/deep/down/a.{kind}, {kind}/new.{kind}" in result
        )


def test_an_edit_rule_is_a_read_only_mount(project, model, bubblewrap):
    names = ("db/migrations/1.sql", "app/a.lock")
    for name in names:
        project.write(name, "old")
    project.configure(permissions={"deny": ["Edit(db/migrations/**)", "Edit(*.lock)"]})
    harm = "echo new > $f; rm $f; mv $(dirname $f) gone; cat $f"
    project.task(
        script(project, f"for f in {' '.join(names)}; do {harm}; done 2>/dev/null; touch db/migrations/2")
    )
    assert model.results[0].startswith("oldold") and not (project / "db/migrations/2").exists()
    assert all((project / name).read_text() == "old" for name in names)


def test_git_neither_commits_a_mask_nor_prints_what_is_behind_it(project, model, bubblewrap):
    tracked = ("private/a.txt", "key one.pem")
    for name in tracked:
        project.write(name, SECRET)
    project.commit()
    project.write("untracked.pem", SECRET)
    project.write("code.py", "shown")
    project.configure(permissions={"deny": ["Read(private/**)", "Read(*.pem)"]})
    project.task(
        script(project, "git status --short"),
        runs("git add -A && git commit -qm Second"),
        script(project, "git diff; git log -p; git grep made; git grep made HEAD"),
        script(project, "git show HEAD:private/a.txt"),
    )
    assert model.results[0] == "?? code.py" and "+shown" in model.results[2]
    assert project.git("show", "--format=", "--name-only") == "code.py\n"
    assert SECRET not in model.requests[-1].text
    assert project.git("status", "--short") == "?? untracked.pem\n"
    assert project.git("show", "HEAD:private/a.txt") == SECRET


def test_landlock_masks_for_a_command_that_reads_and_asks_for_one_that_writes(project, model, landlock):
    project.write("private/a.txt", SECRET)
    project.configure(permissions={"deny": ["Read(private/**)"]})
    run = project.task(runs("grep -r e ."), script(project, "cat private/*"))
    assert "Hello" in model.results[0] and SECRET not in model.requests[-1].text
    assert "install bubblewrap" in run.events("tool_denied")[0]["reason"]


def test_without_a_sandbox_a_recursive_search_is_turned_back(project, model):
    project.write("private/a.txt", SECRET)
    project.write("src/b.txt", "made here")
    project.configure(permissions={"deny": ["Read(private/**)"]})
    project.task(runs("grep -r made ."), runs("grep -r made src"), flags=["--sandbox", "off"])
    assert model.results[0].startswith("Nothing was run") and "made here" in model.results[1]
