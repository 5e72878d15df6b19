import os
import re
import shutil
from unittest import mock

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from bosun.workers.files.search import job, lines, ripgrep
from bosun.workers.runtime import JobError

needs_ripgrep = pytest.mark.skipif(not shutil.which("rg"), reason="ripgrep is not installed")


def listed(folder, **options):
    text = folder.search(**options)
    return [] if text.startswith("No matches") else text.split("\n")


def test_matches_are_sorted_and_name_their_place(folder):
    folder.put("b.py", "\ufeffhit\r\nmiss\r\nhit\r\n")
    folder.put("a/.hidden", b"caf\xe9\nhit")
    folder.put("binary", b"hit\n\0")
    (folder / "link").symlink_to("b.py")
    (folder / "loop").symlink_to(".")
    os.mkfifo(folder / "pipe")
    assert folder.search("^hit$") == "a/.hidden:2:hit\nb.py:1:hit\nb.py:3:hit"
    assert folder.search("(?<!x)hit", roots=("a", "a/.hidden")) == "a/.hidden:2:hit"
    assert folder.search(r"hit\smiss").startswith("No matches")


@pytest.mark.parametrize(
    ("glob", "expected"),
    [
        ("*.py", [".x.py", "a.py", "src/b.py", "src/deep/c.py"]),
        ("src/*.py", ["src/b.py"]),
        ("src/**/*.{py,md}", ["src/b.py", "src/d.md", "src/deep/c.py"]),
        ("./*.py", [".x.py", "a.py"]),
        ("ROOT/a.*", ["a.py"]),
        ("src/deep/", ["src/deep/c.py"]),
        ("!*.py", ["src/d.md"]),
    ],
)
def test_globs_select_files(folder, glob, expected):
    for name in (".x.py", "a.py", "src/b.py", "src/deep/c.py", "src/d.md"):
        folder.put(name)
    assert listed(folder, glob=glob.replace("ROOT", str(folder.root))) == expected


def test_rules_from_above_apply_unless_they_ignore_the_root(folder):
    folder.put(".gitignore", "*.log\nbuild/\n")
    folder.put("src/.ignore", "b\n")
    for name in ("src/a", "src/b", "src/c.log", "build/x/out.log"):
        folder.put(name)
    assert listed(folder, roots=("src",)) == ["src/.ignore", "src/a"]
    assert listed(folder, roots=("build/x",)) == ["build/x/out.log"]


@pytest.mark.parametrize("excludes_file", [".config/git/ignore", "configured"])
def test_a_worktree_obeys_the_repositorys_and_the_users_excludes(new_folder, monkeypatch, excludes_file):
    home, main, linked = new_folder(), new_folder(), new_folder()
    monkeypatch.setenv("HOME", str(home.root))
    home.put(excludes_file, "personal\n")
    if excludes_file == "configured":
        home.put(".gitconfig", "[core]\nexcludesFile = ~/configured\n")
    main.git("init")
    main.git("commit", "--allow-empty", "-m", "Start")
    main.git("worktree", "add", str(linked.root))
    main.put(".git/info/exclude", "local\n")
    for name in ("src/kept", "src/local", "src/personal"):
        linked.put(name)
    assert listed(linked) == listed(linked, roots=("src",)) == ["src/kept"]


@pytest.mark.parametrize(
    ("glob", "expected"),
    [
        ("app/[lang]/(shop)/**", ["app/[lang]/(shop)/a.ts"]),
        ("app/[lang]/(shop)", ["app/[lang]/(shop)/a.ts"]),
        ("**/[lang]/**/*.[jt]s", ["app/[lang]/(shop)/a.ts"]),
        ("**/[[...user-id]]/*", ["app/[[...user-id]]/b.js"]),
        (r"app/\[lang\]/*/*", ["app/[lang]/(shop)/a.ts"]),
        ("caf\xe9 9*", ["cafe\u0301\u202f9.png"]),
    ],
)
def test_a_glob_finds_a_name_as_it_looks(folder, glob, expected):
    for name in ("app/[lang]/(shop)/a.ts", "app/[[...user-id]]/b.js", "cafe\u0301\u202f9.png"):
        folder.put(name)
    assert listed(folder, glob=glob) == expected


def test_tracked_files_are_searched_whatever_git_ignores(folder):
    folder.git("init")
    for name in ("src/build/deep/kept", "src/kept.log"):
        folder.put(name, "hit")
    folder.git("add", "-A")
    for name in ("src/build/deep/made", "src/build/other/made", "src/made.log"):
        folder.put(name, "hit")
    folder.put(".gitignore", "build/\n*.log\n")
    expected = ["src/build/deep/kept:1:hit", "src/kept.log:1:hit"]
    assert listed(folder, pattern="hit") == listed(folder, pattern="hit", roots=("src",)) == expected


@pytest.mark.parametrize("how", [{"roots": ("tools",), "is_named": True}, {"glob": "tools/**"}])
@pytest.mark.parametrize(
    ("file", "rules", "last"),
    [
        (".gitignore", "tools/*", "tools/sub/b"),
        (".gitignore", "tools/", "tools/sub/b"),
        ("tools/.gitignore", "*", "tools/sub/b"),
        (".gitignore", "*.gen\nsub/", "[Not searched (ignored, unless given as path): tools/sub]"),
    ],
)
def test_a_folder_that_is_named_has_its_ignored_files_searched(folder, how, file, rules, last):
    folder.put(file, rules)
    folder.put("tools/a.gen")
    folder.put("tools/sub/b")
    assert listed(folder, **how)[-2:] == ["tools/a.gen", last]


def test_a_search_names_what_it_skipped(folder, monkeypatch):
    def refusing(function):
        def call(path, *arguments):
            if "locked" in str(path):
                raise PermissionError
            return function(path, *arguments)

        return call

    folder.put(".gitignore", "built/\n.env\n")
    for name in ("built/a", ".env", "locked-folder/a", "locked-file"):
        folder.put(name, "é")
    folder.put("binary", b"\0")
    folder.put("latin", b"\xe9")
    folder.put("wide", "é".encode("utf-16"))
    os.truncate(folder.put("huge"), lines.MAX_FILE_BYTES + 1)
    (folder / "link").symlink_to("built")
    monkeypatch.setattr(os, "scandir", refusing(os.scandir))  # Root can read any mode.
    monkeypatch.setattr(os, "open", refusing(os.open))

    def named():
        return [row.rpartition(": ")[2] for row in folder.search("é", withheld=(".env",)).split("\n")[1:]]

    unusual = ["huge]", "latin]", "locked-file, locked-folder]", "wide]"]
    assert named() == [*unusual, "binary]", "built]", "link]"]
    folder.put("found", "é")
    assert named() == unusual


def test_a_glob_does_not_lead_into_a_withheld_folder_or_through_a_link(folder):
    folder.put("keys/deep/id", "hit")
    (folder / "link").symlink_to("keys")
    for glob in ("keys/deep/*", "link/deep/*", "link/../keys/deep/*"):
        assert folder.search("hit", glob=glob, withheld=("keys/",)).startswith("No matches")


def test_withheld_files_show_in_no_way_that_depends_on_their_content(folder):
    for name in (".ENV", ".env.example", "keys/deep/id"):
        folder.put(name, "TOKEN=made-up\n")
    withheld = (".env*", "!.env.example", f"{folder.root}/keys/")
    remark = "\n[Skipped 2 protected paths.]"
    assert folder.search(withheld=withheld) == ".env.example" + remark
    assert folder.search("TOKEN", withheld=withheld) == ".env.example:1:TOKEN=made-up" + remark
    assert folder.search("absent", withheld=withheld).endswith(remark)
    assert folder.search("TOKEN", roots=("keys/deep",), withheld=withheld).startswith("No matches")
    assert folder.search("TOKEN", roots=(".ENV",), withheld=withheld) == ".ENV:1:TOKEN=made-up"


def test_ripgrep_is_never_given_a_withheld_file(folder, new_folder, monkeypatch):
    tools = new_folder()
    tools.put("rg", '#!/bin/sh\necho "$@" > "$0.arguments"\nexit 2\n').chmod(0o755)
    monkeypatch.setenv("PATH", str(tools.root))
    folder.put(".env", "hit")
    folder.put("plain", "hit")
    assert folder.search("hit", withheld=(".env",)).startswith("plain:1:hit\n")
    assert (tools / "rg.arguments").read_text().endswith(f" -- {folder / 'plain'}\n")


def test_answers_are_bounded_and_say_how_to_narrow_them(folder):
    folder.put("many", "hit\n" * 500)
    folder.put("wide", "x" * 100_000 + "needle" + "y" * 100_000)
    assert folder.search("hit").count("\n") == 200
    short = folder.search("hit", max_bytes=500)
    assert len(short) <= 500 and "Narrow the search" in short
    wide = folder.search("needle")
    assert len(wide) < 400 and "xneedley" in wide


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (
            {"context": (1, 1)},
            "a.py-1-1 a.py:2:x a.py:3:x a.py-4-4 -- a.py-6-6 a.py:7:x -- b.rs:1:x b.rs-2-2",
        ),
        ({"context": (0, 3), "glob": "a*"}, "a.py:2:x a.py:3:x a.py-4-4 a.py-5-5 a.py-6-6 a.py:7:x"),
        ({"output": "files"}, "a.py b.rs"),
        ({"output": "count"}, "a.py:3 b.rs:1"),
        ({"output": "count", "offset": 1, "limit": 1}, "b.rs:1"),
        ({"offset": 1, "limit": 2}, "a.py:3:x a.py:7:x [Cut after 2 results; * offset=3.]"),
        ({"offset": 4}, "No matches after the first 4."),
        ({"file_type": "rust"}, "b.rs:1:x"),
        ({"file_type": "py", "glob": "b*"}, "No matches. No file is of the type py and fits the glob."),
        ({"pattern": r"x\n4.5", "is_multiline": True}, "a.py:3:x a.py:4:4 a.py:5:5"),
    ],
)
def test_results_come_in_the_form_that_was_asked_for(folder, options, expected):
    folder.put("a.py", "1\r\nx\r\nx\r\n4\r\n5\r\n6\r\nx")
    folder.put("b.rs", "x\n2\n")
    answer = folder.search(**{"pattern": "x", **options}).replace("\n", " ")
    assert re.fullmatch(re.escape(expected).replace(r"\*", ".*"), answer), answer


def test_batches_of_folders_lose_and_repeat_nothing(folder, monkeypatch):
    monkeypatch.setattr(ripgrep, "_MAX_ARGUMENTS", 2)
    names = ["a", "b/a", "b/b/a", "b/c", "c", "d/a", "e/a", "f"]
    for name in names:
        folder.put(name, "hit")
        folder.put(f"{name}-other", "miss")
    folder.put("d/ID.KEY", "hit")
    found = listed(folder, pattern="hit", output="files", withheld=("*.key",))
    assert found == [*names, "[Skipped 1 protected path.]"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"pattern": "f("}, "not a valid regular expression"),
        ({"pattern": "(a|aa)+(?=b)"}, "too slow on f"),
        ({"glob": "/elsewhere/*"}, "outside the folder"),
        ({"glob": "{1..99999}"}, "too many patterns"),
        ({"roots": ("missing",)}, "does not exist"),
    ],
)
def test_a_search_that_cannot_be_done_says_why(folder, monkeypatch, options, message):
    monkeypatch.setattr(lines, "TIMEOUT_PER_FILE_S", 0.05)
    folder.put("f", "a" * 200)
    with pytest.raises(JobError, match=message):
        folder.search(**options)


PIECES = [b"a", b"b", b"A", b" ", b"-", b"<", b"\n", b"\r\n", b"\r", b"\xe9", b"\xc3\xa9", b"\xef\xbb\xbf"]
ATOMS = ["a", "b+", ".", "^", "$", r"\b", r"\w", r"\s", r"\<", "[^a]", "[a&&b]", "(?<!a)", "(a|b)", "-", "é"]
PIECES += ["\u212a".encode(), b"\x1c"]
ATOMS += ["k", r"\W", r"\S{2}", r"\-", "|", "[a-z]"]


@needs_ripgrep
@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    contents=st.lists(st.lists(st.sampled_from(PIECES), max_size=6).map(b"".join), min_size=8, max_size=8),
    flags=st.sampled_from(["", "(?i)"]),
    atoms=st.lists(st.sampled_from(ATOMS), max_size=3),
)
def test_the_answer_is_the_same_with_and_without_ripgrep(new_folder, contents, flags, atoms):
    folder, pattern = new_folder(), flags + "".join(atoms)
    for number, content in enumerate(contents):
        folder.put(f"-{number}", content)
    with mock.patch.dict(os.environ, PATH=""):
        without = folder.search(pattern)
    assert folder.search(pattern) == without


FILES = ["x.log", "y", "a/x.log", "a/y", "a/b/x.log", "a/b/y", "b/a/y", "b/{y}", "c/b", "c/#", "c/s p"]
PATTERNS = ["*", "*/", "/*", "*.log", "a", "a/", "/a", "b/", "a/b", "a/*", "a/**", "a/**/", "**/y", "a/**/y"]
PATTERNS += ["**", "[xy]*", "[!a]", "?", "{y}", "\\#", "#", "s p ", "y\r", "**/b/", "/", "[z-a]", "y\\"]
RULES = st.lists(st.tuples(st.sampled_from(["", "!"]), st.sampled_from(PATTERNS)).map("".join), max_size=5)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(rules=st.fixed_dictionaries({".gitignore": RULES, "a/.gitignore": RULES, ".git/info/exclude": RULES}))
@example(rules={".gitignore": ["y\\", "*.log"], "a/.gitignore": ["!b"]})
def test_the_files_listed_are_those_git_does_not_ignore(new_folder, rules):
    folder = new_folder()
    folder.git("init", "--template=")
    for name in FILES:
        folder.put(name)
    for name, patterns in rules.items():
        folder.put(name, "\n".join(patterns))
    by_git = folder.git("ls-files", "-co", "--exclude-standard").splitlines()
    assert sorted(listed(folder)) == sorted(by_git)


def test_a_search_that_runs_out_of_time_says_so(folder, monkeypatch):
    folder.put("a", "hit")
    monkeypatch.setattr(job, "MAX_SECONDS", -1)
    assert folder.search("hit").startswith("No matches so far.\n[The search was stopped")
