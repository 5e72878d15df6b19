import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bosun.protocol.jobs import Hunk, Move, Patch, Remove, SetMode, Write
from bosun.supervisor.tools.patch_format import parse_patch
from bosun.workers.runtime import JobError

TWINS = "def f():\n    x\ndef g():\n    x\n"
EDIT = ("-    x", "+    y")


@pytest.mark.parametrize(
    ("before", "hunks", "after"),
    [
        (TWINS, [Hunk(EDIT)], "def f():\n    y\ndef g():\n    x\n"),
        (TWINS, [Hunk(EDIT), Hunk(EDIT)], "def f():\n    y\ndef g():\n    y\n"),
        (TWINS, [Hunk(EDIT, near_line=9)], "def f():\n    x\ndef g():\n    y\n"),
        (TWINS, [Hunk(EDIT, after=("def g",))], "def f():\n    x\ndef g():\n    y\n"),
        (TWINS, [Hunk(EDIT, at_end=True)], "def f():\n    x\ndef g():\n    y\n"),
        ("a\nb\n", [Hunk((" a", "-b"), after=("a",))], "a\n"),
        ("f\na\nb\n", [Hunk(("-a",), after=("f",)), Hunk(("-b",), after=("f",))], "f\n"),
        ("a\nb\nc\n", [Hunk(("-a", " b")), Hunk((" b", "-c"))], "b\n"),
        ("a\nb\n", [Hunk(("+x",), near_line=2)], "a\nx\nb\n"),
        ("a\nb\n", [Hunk(("+x",), after=("a",))], "a\nx\nb\n"),
        ("a\r\nb", [Hunk(("+x",))], "a\r\nb\r\nx"),
        ("a  \r\nb\n", [Hunk((" a", "+x", " b"))], "a  \r\nx\r\nb\n"),
        ("f:\n\tx\n", [Hunk((" f:", "-    x", "+    if y:", "+        x"))], "f:\n\tif y:\n\t\tx\n"),
        ("\ufeffa\n", [Hunk(("-\ufeffa", "+\ufeffb"))], "\ufeffb\n"),
    ],
)
def test_hunks_land_where_they_were_meant_to(folder, before, hunks, after):
    path = folder.put("f", before)
    folder.change(Patch(folder.raw("f"), tuple(hunks)))
    assert path.read_bytes() == after.encode()


@pytest.mark.parametrize(
    ("hunks", "message"),
    [
        ([Hunk((" def g():", "-    z"))], "(?s)hunk 1 of 1.*3\tdef g\\(\\):\n4\t    x"),
        ([Hunk(("-def g():",)), Hunk(("-def f():",))], "hunk 2 of 2.*in the file's order"),
        ([Hunk(EDIT, after=("class C:",))], "'class C:', was not found"),
    ],
)
def test_a_hunk_that_does_not_fit_says_why(folder, hunks, message):
    path = folder.put("f", TWINS)
    with pytest.raises(JobError, match=message):
        folder.change(Patch(folder.raw("f"), tuple(hunks)))
    assert path.read_text() == TWINS


@pytest.mark.parametrize("lines", [("-a", "-x"), ("-a",), (" a", "-b")])
def test_a_deletion_must_quote_the_whole_file(folder, lines):
    path = folder.put("f", "\ufeffa\r\nb")
    with pytest.raises(JobError, match="not that file's content"):
        folder.change(Remove(folder.raw("f"), (Hunk(lines),)))
    folder.change(Remove(folder.raw("f"), (Hunk(("-a", "-b")),)))
    assert not path.exists()


@pytest.mark.parametrize(
    ("before", "mode", "after"),
    [(0o644, 0o755, 0o755), (0o600, 0o755, 0o700), (0o770, 0o644, 0o660), (0o644, 0o600, 0o600)],
)
def test_gits_modes_change_only_whether_a_file_is_executable(folder, before, mode, after):
    path = folder.put("f")
    path.chmod(before)
    folder.change(SetMode(folder.raw("f"), mode))
    assert path.stat().st_mode & 0o777 == after


def changes_for(folder, text):
    for patch in parse_patch(text):
        if patch.old_path is None:
            yield Write(folder.raw(patch.new_path), patch.content, must_be_new=True)
        elif patch.new_path is None:
            yield Remove(folder.raw(patch.old_path), patch.hunks)
        else:
            yield Patch(folder.raw(patch.old_path), patch.hunks)
            if patch.new_path != patch.old_path:
                yield Move(folder.raw(patch.old_path), folder.raw(patch.new_path))


LINES = st.sampled_from(["a", "b", "", " ", "\ta", "-- x", "++ y", "@@", "```", "\\ z", "é\f", "diff x"])
TEXTS = st.builds(lambda lines, end: "\n".join(lines) + end, st.lists(LINES), st.sampled_from(["", "\n"]))
TREES = st.dictionaries(st.sampled_from(["f", "a/b c.txt", 'é"q']), TEXTS)


@settings(derandomize=True, deadline=None, max_examples=25)
@given(old=TREES, new=TREES, context=st.sampled_from(["-U0", "-U1", "-U3"]))
def test_a_diff_made_by_git_reproduces_the_new_files(new_folder, old, new, context):
    repository, folder = new_folder(), new_folder()
    repository.git("init", "--template=")
    for name, text in old.items():
        repository.put(name, text)
        folder.put(name, text)
    repository.git("add", "-A")
    tree = repository.git("write-tree").strip()
    for name in old:
        (repository / name).unlink()
    for name, text in new.items():
        repository.put(name, text)
    repository.git("add", "-A")
    if diff := repository.git("diff", "--cached", "-M", context, tree):
        folder.change(*changes_for(folder, diff))
    assert folder.files() == {name: text.encode() for name, text in new.items()}


@settings(derandomize=True, deadline=None, max_examples=30)
@given(
    size=st.sampled_from([5, 400]),
    variety=st.sampled_from([3, 100, 10_000]),
    random=st.randoms(use_true_random=True),
)
def test_git_can_apply_the_diff_that_is_reported(new_folder, size, variety, random):
    old = [str(random.randrange(variety)) for _ in range(size)]
    new = [*old, "end"]
    for _ in range(random.randrange(8)):
        start = random.randrange(len(new) + 1)
        new[start : start + random.randrange(4)] = random.sample(old, random.randrange(4))
    folder, content = new_folder(), "\n".join(new) + "!"
    path = folder.put("f", "\n".join(old))
    [diff] = folder.overwrite("f", content, dry_run=True).diffs
    folder.put("patch", f"--- a/f\n+++ b/f\n{diff.hunks}")
    assert folder.git("apply", "--numstat", "--apply", "patch") == f"{diff.added}\t{diff.removed}\tf\n"
    assert path.read_text() == content
