import contextlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bosun.protocol.jobs import Hunk
from bosun.supervisor.tools.patch_format import FilePatch, PatchError, parse_patch

HEADER = "--- a/f\n+++ b/f\n"
BODY = " a\n\n-b\n+c\n"


@pytest.mark.parametrize(
    "text",
    [
        f"diff --git a/f b/f\nindex 1..2 100644\n{HEADER}@@ -4,3 +4,3 @@ def heading():\n{BODY}",
        f"--- f\t2024-01-01 10:00\n+++ f\t2024-01-02 10:00\n@@ -4,3 +4,3 @@\n{BODY}",
        f"{HEADER}@@ -4,99 +4 @@\n{BODY}\n\n",
        f"{HEADER}@@ -4 +4 @@\n{BODY}".replace("\n", "\r\n"),
        f"Here it is:\n```diff\n{HEADER}@@ -4,3 +4,3 @@\n{BODY}```\n",
        f"*** Begin Patch\n*** Update File: f\n@@ -4,3 +4,3 @@\n{BODY}*** End Patch",
    ],
)
def test_the_ways_of_writing_one_edit_all_mean_it(text):
    assert parse_patch(text) == [FilePatch("f", "f", (Hunk((" a", " ", "-b", "+c"), near_line=4),))]


@pytest.mark.parametrize(
    ("text", "hunk"),
    [
        ("@@ ... @@\n-a\n", Hunk(("-a",))),
        ("@@ -3,0 +4 @@\n+a\n", Hunk(("+a",), near_line=4)),
        ("@@\n--- comment\n+++ more\n x\n", Hunk(("--- comment", "+++ more", " x"))),
        ("@@\n-a\n\\ No newline at end of file\n+a\n", Hunk(("-a", "+a"), at_end=True, final_newline=True)),
        ("@@\n-a\n+a\n\\ No newline at end of file\n", Hunk(("-a", "+a"), at_end=True, final_newline=False)),
    ],
)
def test_hunks_keep_what_places_them(text, hunk):
    assert parse_patch(HEADER + text)[0].hunks == (hunk,)


def test_a_count_that_is_too_high_does_not_swallow_the_next_file():
    text = "--- f\n+++ f\n@@ -1,2 +1,2 @@\n-a\n+b\n--- g\n+++ g\n@@ -1 +1 @@\n-c\n+d\n"
    assert [patch.new_path for patch in parse_patch(text)] == ["f", "g"]


def test_a_unified_diff_adds_deletes_and_renames():
    text = (
        '--- /dev/null\n+++ "b/caf\\303\\251\\t"\n@@ -0,0 +1 @@\n+a\n\\ No newline at end of file\n'
        "--- a/gone\n+++ /dev/null\n@@ -1 +0,0 @@\n-a\n"
        "diff --git a/x y b/z\nsimilarity index 100%\nrename from x y\nrename to z\n"
        "diff --git a/an empty b/an empty\nnew file mode 100644\nindex 0000000..e69de29\n"
    )
    assert parse_patch(text) == [
        FilePatch(None, "café\t", (), "a"),
        FilePatch("gone", None, (Hunk(("-a",), near_line=1),)),
        FilePatch("x y", "z", ()),
        FilePatch(None, "an empty", (), mode=0o644),
    ]


def test_an_envelope_adds_deletes_moves_and_anchors():
    text = (
        "*** Begin Patch\n*** Add File: new\n+a\n\n+b\n\n*** Delete File: gone\n"
        "*** Update File: old\n*** Move to: moved\n-x\n@@ class C:\n@@     def f():\n+y\n*** End of File\n"
        "*** End Patch\n"
    )
    hunks = (Hunk(("-x",)), Hunk(("+y",), after=("class C:", "def f():"), at_end=True))
    assert parse_patch(text) == [
        FilePatch(None, "new", (), "a\n\nb\n"),
        FilePatch("gone", None, ()),
        FilePatch("old", "moved", hunks),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "names no file"),
        ("@@ -1 +1 @@\n-a\n+b\n", "Name its file first"),
        (f"{HEADER}@@\n-a\nforgotten\n+b\n", "Line 5 .*'forgotten'"),
        (f"{HEADER}@@\n a\n", "changes nothing"),
        ("--- /dev/null\n+++ /dev/null\n", "no name"),
        ("diff --git a/f b/f\nindex 1..2\nBinary files a/f and b/f differ\n", "binary"),
        ("diff --git a/f b/f\nindex 1..2\nGIT binary patch\nliteral 1\n", "binary"),
        ("diff --git a/f b/f\nold mode 100644\nnew mode 1007\n", "not a file's mode"),
        ("diff --git a/f b/f\nnew file mode 120000\n--- /dev/null\n+++ b/f\n@@\n+g\n", "link"),
        ("diff --git a/f b/g\ncopy from f\ncopy to g\n", "cp"),
        ("*** Begin Patch\n*** Add File: f\n+a\n  indented\n", "start every one of its lines with '\\+'"),
        ("*** Begin Patch\n*** Rename File: f\n", "Expected '\\*\\*\\* Add File:'"),
    ],
)
def test_what_cannot_be_applied_is_refused_with_advice(text, message):
    with pytest.raises(PatchError, match=message):
        parse_patch(text)


FIRST = f"{HEADER}@@ -1 +1 @@\n-a\n+b\n"


@pytest.mark.parametrize(
    "text",
    [
        "*** Begin Patch\n*** Update File: f\n@@\n-a\n+b",
        "*** Update File: f\n@@\n-a\n+b\n",
        "*** Begin Patch\n*** Delete File: f\n*** End Patch\n*** Delete File: g",
        "*** Begin Patch\n*** Add File: f\n+a\n*** Begin Patch\n*** Delete File: g\n*** End Patch",
        f"{HEADER}@@ -1,3 +1,3 @@\n-1\n-2\n+on",
        f"{HEADER}@@ -1,3 +1,3 @@\n-1\n+one\n 2\n",
        f"{HEADER}@@ -1,5 +1,6 @@\n 1\n-2\n+two\n 3\n",
        f"{HEADER}@@ -1,2 +1,2 @@\n 1\n-2\n\\ No newline at end of file\n",
        "--- /dev/null\n+++ b/g\n@@ -0,0 +1,3 @@\n+a\n+b\n",
        f"{FIRST}@@ -9,",
        f"{FIRST}--- a/long\n+++ b/lo",
        f"{FIRST}--- /dev/null\n+++ b/g\n",
        f"{FIRST}diff -u g.orig g\n",
        f"{FIRST}diff --git a/g b/g\nnew file mode 100644\nindex 0000000..7898192\n",
        f"{FIRST}diff --git a/g b/h\nsimilarity index 90%\nrename from g\nrename to h\n",
    ],
)
def test_a_patch_that_was_cut_off_is_refused(text):
    with pytest.raises(PatchError, match="looks cut off"):
        parse_patch(text)


@pytest.mark.parametrize(
    "text",
    [
        f"{HEADER}@@ -1,7 +1,7 @@\n 1\n-a\n+b\n 3\n",
        f"{HEADER}@@ -1,2 +1,2 @@\n-a\n+b\n\n",
        f"{HEADER}@@ -1 +1 @@\n-a\n+b",
        f"{HEADER}@@ -1,2 +1,5 @@\n-a\n+b\n\\ No newline at end of file\n",
        f"```diff\n{HEADER}@@ -1,2 +1,5 @@\n-a\n+b\n```",
    ],
)
def test_a_last_hunk_that_is_only_miscounted_is_accepted(text):
    assert "+b" in parse_patch(text)[0].hunks[0].lines


FRAGMENTS = [
    *("*** Begin Patch", "*** End Patch", "*** End of File", "*** Add File: f", "*** Update File: f"),
    *("*** Move to:", "diff --git a/f b/f", "diff --git ", "rename from f", "rename to g", "index "),
    *("--- a/f\n+++ b/f", '--- "\\7\\400"\n+++ /dev/null', "--- ", "+++ ", "@@", "@@ -0,0 +1 @@"),
    *("+a", "-a", " a", "", "\\ No newline at end of file", "```"),
]


# Fragments alone almost never make a patch with a hunk.
@pytest.mark.parametrize("frame", ["{}", HEADER + "@@\n" + BODY + "{}"])
@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=3)).map("\n".join))
def test_any_text_gives_well_formed_hunks_or_a_patch_error(frame, text):
    with contextlib.suppress(PatchError):
        for patch in parse_patch(frame.format(text)):
            assert {patch.old_path, patch.new_path} - {None, ""}
            assert all(line[0] in " -+" and "\n" not in line for hunk in patch.hunks for line in hunk.lines)
