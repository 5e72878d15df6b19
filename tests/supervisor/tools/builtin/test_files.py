"""The file tools from end to end. The file worker's own tests go into the details of editing."""

from support.model import calls, runs, writes


def test_each_file_tool_works_whether_offered_or_not(project, model):
    patch = "--- a/lib/b.py\n+++ b/lib/b.py\n@@ -1 +1 @@\n-x = 2\n+x = 3\n"
    patch += "--- /dev/null\n+++ b/c.py\n@@ -0,0 +1 @@\n+c\n"
    run = project.task(
        calls("write_file", path="src/a.py", content="a = 1\n"),
        calls(
            "multi_edit", path="src/a.py", edits=[{"old_string": o, "new_string": n} for o, n in ("ax", "12")]
        ),
        calls("create_dir", path="lib"),
        calls("move_path", **{"from": "src/a.py", "to": "lib/b.py"}),
        calls("apply_patch", patch=patch),
        calls("remove_path", path="src"),
        calls("read_many_files", paths=["lib/b.py", "gone.py"])
        + calls("list_dir")
        + calls("find_files", pattern="*.py"),
        calls("grep_files", pattern=r"x = \d", glob="*.py"),
    )
    assert not any(event["is_error"] for event in run.events("tool_result")), model.results
    many, listing, found, matches = model.results[-4:]
    assert many.startswith("==> lib/b.py <==\n1\tx = 3") and "gone.py does not exist" in many
    assert "lib/" in listing and "src" not in listing
    assert (found, matches) == ("c.py\nlib/b.py", "lib/b.py:1:x = 3")
    diffs = [(diff["path"], diff["added"], diff["removed"]) for diff in run.events("diff")]
    assert diffs[0] == ("src/a.py", 1, 0) and set(diffs[-2:]) == {("lib/b.py", 1, 1), ("c.py", 1, 0)}


def test_nothing_outside_the_workspace_is_changed_by_any_route(project, model):
    outside = project.write(project.home / "precious.txt", "mine\n")
    (project / "file-link").symlink_to(outside)
    (project / "folder-link").symlink_to(project.home)
    (project / "dangling").symlink_to(project.home / "new.txt")
    names = ["../home/new.txt", "~/new.txt", str(outside), "file-link", "folder-link/new.txt", "dangling"]
    project.task(
        runs("ln -s /usr late") + writes("late/new.txt", "by a link from the same reply"),
        *(writes(name, "theirs") for name in names),
        calls("move_path", **{"from": "folder-link/precious.txt", "to": "stolen.txt"}),
        calls("move_path", **{"from": "README.md", "to": "../README.md"}),
        calls("remove_path", path=".."),
        calls("apply_patch", patch="*** Begin Patch\n*** Delete File: ../home/precious.txt\n*** End Patch"),
    )
    assert all("outside the workspace" in result for result in model.results[1:]), model.results
    assert outside.read_text() == "mine\n" and not (project.home / "new.txt").exists()


def test_an_edit_goes_through_a_link_and_a_removal_does_not(project):
    (project / "kept").symlink_to("README.md")
    (project / "removed").symlink_to("README.md")
    project.task(
        calls("edit_file", path="kept", old_string="Hello", new_string="Bye"),
        calls("remove_path", path="removed"),
    )
    assert (project / "kept").is_symlink() and not (project / "removed").is_symlink()
    assert (project / "README.md").read_text() == "Bye.\n"


def test_a_whole_write_that_would_lose_something_is_refused(project, model):
    read, write = calls("read_file", path="README.md"), writes("README.md", "New.\n")
    latin = project.write("latin.txt", b"caf\xe9\n")
    project.write("notes.md", "Mine.\n")
    project.task(read)
    project.write("README.md", "Hello.\nThe user's line.\n")
    project.task(
        calls("edit_file", path="README.md", old_string="Hello", new_string="Hi"),
        write,
        read,
        runs("touch README.md"),
        write,
        calls("read_file", path="notes.md") + runs("echo theirs >> notes.md"),
        calls("move_path", **{"from": "notes.md", "to": "moved.md"}) + writes("moved.md", "x"),
        writes("latin.txt", "caf\ufffd!\n") + writes("new/", ""),
        command="continue",
    )
    refused, read_again = model.results[2:4]
    assert "changed since" in refused and read_again == "1\tHi.\n2\tThe user's line."
    assert (project / "README.md").read_text() == "New.\n"
    assert "theirs" in (project / "moved.md").read_text() and latin.read_bytes() == b"caf\xe9\n"
    assert "create_dir" in model.results[-1] and not (project / "new").exists()


def test_names_that_are_not_utf8_break_nothing(project, model):
    project.root = project.base / "caf\udce9"
    project.write("n\udcffme.txt", "needle\n")
    assert project.task(calls("grep_files", pattern="needle"), runs("ls")).code == 0
    assert model.results == ["n\ufffdme.txt:1:needle", "n\ufffdme.txt"]
    assert project.task(command="continue").code == 0


def test_a_patchs_modes_are_applied_and_undone(project):
    def executables():
        return {path.name for path in project.root.glob("*.sh") if path.stat().st_mode & 0o100}

    project.write("only.sh", "a\n")
    project.write("old.sh", "a\n").chmod(0o755)
    patch = (
        "diff --git a/only.sh b/only.sh\nold mode 100644\nnew mode 100755\n"
        "diff --git a/old.sh b/moved.sh\nold mode 100755\nnew mode 100644\n"
        "rename from old.sh\nrename to moved.sh\n--- a/old.sh\n+++ b/moved.sh\n@@ -1 +1 @@\n-a\n+b\n"
        "diff --git a/new.sh b/new.sh\nnew file mode 100755\n--- /dev/null\n+++ b/new.sh\n@@ -0,0 +1 @@\n+a\n"
    )
    project.task(calls("apply_patch", patch=patch))
    assert executables() == {"only.sh", "new.sh"} and (project / "moved.sh").read_text() == "b\n"
    assert project.bosun("undo").code == 0
    assert executables() == {"old.sh"}


def test_a_search_takes_other_agents_arguments(project, model):
    project.write("a.py", "one\nHit\nthree\nhit\n")
    project.write("b.txt", "hit\n")
    project.task(
        calls(
            "Grep",
            pattern="hit",
            type="py",
            output_mode="content",
            **{"-i": True, "-C": 1, "-A": 0, "-n": True},
        ),
        calls(
            "grep_files", pattern="hit", include="*.{py,txt}", output_mode="files_with_matches", head_limit=1
        ),
    )
    assert model.results[0] == "a.py-1-one\na.py:2:Hit\na.py-3-three\na.py:4:hit"
    assert model.results[1].startswith("a.py\n[Cut after 1 result;")


def test_the_worker_loads_grammars_and_nbformat_inside_the_sandbox(project, model, bubblewrap):
    project.write("a.rs", "fn f() {}\n")
    project.write("n.ipynb", '{"cells": [{"cell_type": "raw", "source": "a = 1"}]}')
    project.task(
        calls("edit_file", path="a.rs", old_string="()", new_string="("),
        calls("edit_file", path="n.ipynb", old_string="1", new_string="2\n--- new cell: code ---\nb"),
        calls("read_file", path="n.ipynb"),
    )
    assert "syntax error at line 1" in model.results[0]
    assert "2\ta = 2\n3\t--- cell 2: code ---\n4\tb\n" in model.results[2]
