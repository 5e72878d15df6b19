"""What /diff shows, and reverting a hunk of it."""

import os

import pytest

from bosun.protocol.diffs import Changeset, DiffUpdated, RevertHunk, UndoRevert
from bosun.protocol.events import CallStarted, Error
from bosun.protocol.interaction import Info
from bosun.protocol.requests import Prompt
from support.landing import make_worktree
from support.model import runs, says, writes

LINES = "".join(f"line {number}\n" for number in range(30))
EDITED = LINES.replace("line 2\n", "two\n").replace("line 25\n", "")


@pytest.fixture
def ui(front_end):
    return front_end(permission="auto")


def diff(ui, subject=""):
    ui.send(Prompt(f"/diff {subject}"))
    changeset = ui.next((Changeset, Info, Error))
    assert isinstance(changeset, Changeset), changeset
    return changeset


def listing(changeset):
    return {one.path: (one.added, one.removed, one.remarks) for one in changeset.files}


def revert(ui, changeset, path, hunk=0):
    [file] = (one for one in changeset.files if one.path == path)
    ui.send(RevertHunk(changeset.subject, file.version, hunk))
    return ui.next(DiffUpdated)


def test_every_kind_of_change_is_shown_whatever_git_is_set_to(project, ui):
    odd = 'a "b" b/漢\t.txt'
    for name in (odd, "staged", "moved", "gone", "run.sh", "logo.png"):
        project.write(name, f"{name}\n\nend\n")
    project.commit()
    for setting in ("diff.noprefix", "diff.mnemonicPrefix", "diff.suppressBlankEmpty"):
        project.git("config", setting, "true")
    project.git("mv", "staged", "staged too")
    (project / "moved").rename(project / "moved too")
    (project / "gone").unlink()
    (project / "run.sh").chmod(0o755)
    (project / "logo.png").write_bytes(b"\x89PNG\0")
    (project / "link").symlink_to("/etc/passwd")
    project.write(odd, "diff --git a/x b/x\n\nend\n")
    project.write("empty")
    project.write("url", "https://me:hunter2hunter2@example.org")
    changeset = diff(ui)
    assert listing(changeset) == {
        odd.replace("\t", " "): (1, 1, ""),
        "staged too": (0, 0, "renamed from staged"),
        "moved too": (0, 0, "renamed from moved"),
        "gone": (0, 3, "deleted"),
        "run.sh": (0, 0, "mode 644 → 755"),
        "logo.png": (0, 0, "a binary file"),
        "link": (1, 0, "new · a link"),
        "empty": (0, 0, "new · empty"),
        "url": (1, 0, "new"),
    }
    assert changeset.files[-1].hunks.endswith("\n \n end\n") and "hunter2" not in repr(changeset)
    assert "Only hunks of text files" in revert(ui, changeset, "link").remark
    assert list(listing(diff(ui, "gone"))) == ["gone"]
    assert ui.command("/diff README.md") and ui.command("/diff tunr") and ui.command("/diff --output=x")
    ui.next(Error)
    assert ui.seen(Info)[-1].text == "README.md has not changed."
    assert "Did you mean turn?" in ui.seen(Error)[0].message and not (project / "x").exists()


@pytest.mark.parametrize("subject", ["", "turn"])
def test_a_revert_restores_every_byte_and_is_undone(project, model, ui, subject):
    pairs = {
        "crlf": (b"\xef\xbb\xbfa\r\nb\r\n", b"\xef\xbb\xbfa\r\nc\r\n"),
        "ends": (b"a\r\nb\r\n", b"a\nb\n"),
        "last": (b"caf\xe9\x0c\nb", b"caf\xe9\x0c\nb\nc\r"),
        "emptied": (b"a\n", b""),
        "new": (None, b"a"),
        "deep/gone": (b"#!/bin/sh\n", None),
    }
    (project / "deep").mkdir()
    for name, (before, _) in pairs.items():
        if before:
            (project / name).write_bytes(before)
    (project / "deep/gone").chmod(0o755)
    project.commit()
    made = [f"printf '{repr(new)[2:-1]}' > {name}" for name, (_, new) in pairs.items() if new]
    model.script(runs("; ".join([*made, ": > emptied; rm -r deep"])), writes("other", "."), says("."))
    ui.ask()
    changeset = diff(ui, subject)
    for name, (before, _) in pairs.items():
        update = revert(ui, changeset, name)
        assert not update.has_failed and name not in listing(update.changeset), update
        assert ((project / name).read_bytes() if (project / name).exists() else None) == before
    assert os.access(project / "deep/gone", os.X_OK) and list(listing(update.changeset)) == ["other"]
    ui.send(UndoRevert(subject))
    assert "deep/gone" in listing(ui.next(DiffUpdated).changeset) and not (project / "deep/gone").exists()
    ui.command("/undo", "y")
    assert (project / "new").read_bytes() == b"a" and (project / "other").exists()
    ui.ask()
    assert "reverted a change in these files: crlf" in model.requests[-1].text


def test_only_that_hunk_goes_and_only_from_the_file_that_was_shown(project, model, ui):
    path = project.write("long", LINES)
    model.script(runs("sed -i 's/^line 2$/two/; /line 25/d' long"), says("."), runs("sleep 600"))
    ui.ask()
    without_git = diff(ui)
    path.write_text(EDITED + "mine\n")
    refusal = revert(ui, without_git, "long")
    assert refusal.has_failed and listing(refusal.changeset) == {"long": (1, 2, "has changed since")}
    path.write_text(LINES)
    project.commit()
    path.write_text(EDITED)
    shown = diff(ui)
    path.write_text(EDITED + "mine\n")
    refusal = revert(ui, shown, "long")
    assert refusal.has_failed and "has changed" in refusal.remark and path.read_text() == EDITED + "mine\n"

    project.git("config", "core.autocrlf", "true")
    path.write_bytes(EDITED.replace("\n", "\r\n").encode())
    project.git("add", "long")
    update = revert(ui, diff(ui), "long", 1)
    assert path.read_bytes() == LINES.replace("line 2\n", "two\n").replace("\n", "\r\n").encode()
    assert "stays staged" in update.remark
    ui.send(Prompt("go on"))
    ui.next(CallStarted)
    assert "has to wait" in revert(ui, update.changeset, "long").remark


def test_a_worktree_is_shown_against_its_base_also_from_outside(project, ui):
    project.commit()
    make_worktree(project, "side", "echo 1 > committed; git add .; git commit -qm one; echo 2 > loose")
    project.write("later", "on main\n")
    project.commit()
    run = project.bosun("run", "--json", "--worktree", "side", "/diff")
    assert run.events("table")[0]["title"] == "side against main: 2 files, +2 -0"
    assert [event["hunks"][-3:] for event in run.events("diff")] == ["+1\n", "+2\n"]
    outside = diff(ui, "side")
    assert list(listing(outside)) == ["committed", "loose"] and not outside.can_revert
    assert "Do not edit your own files" in outside.whereabouts
    assert revert(ui, outside, "loose").has_failed and os.path.exists(outside.files[1].location)
    assert list(listing(diff(ui, "...bosun/side"))) == ["committed"]
    assert list(listing(diff(ui, "HEAD~ later"))) == ["later"]
