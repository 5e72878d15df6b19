import shutil
import signal

import pytest

from support.landing import land, worktrees
from support.model import runs
from support.processes import works_here
from support.trees import tree
from support.waiting import until

# Each is a run of git that bosun does not outlive: its arguments, and its work tree.
KILLS = [
    "update-ref -m commit*side",
    "update-index*--refresh*side",  # The merge is in the files, and not in the index.
    "update-ref AUTO_MERGE*",
    "reset*side",  # The resolution is committed.
    "update-index*--refresh*project",  # The checkout's files have changed, and nothing else.
    "update-ref -m bosun:*",
    "status*side",  # The worktree's ignored files are about to be kept.
]


@pytest.fixture
def conflicting(project, model, side):
    project.write(".gitignore", "out/\nnode_modules/\n")
    project.write("gone.txt", "x\n")
    project.commit()
    work = side("side", "echo Theirs. > README.md; rm gone.txt; mkdir out; echo x > out/report.md")
    project.write("README.md", "Ours.\n")
    project.commit()
    project.write("mine.txt", "not committed\n")
    model.script_for("merge conflicts", runs("echo Both. > README.md"))
    return work


def assert_landed(project):
    assert project.git("show", "main:README.md") == "Both.\n" == (project / "README.md").read_text()
    assert project.git("ls-files").split() == [".gitignore", "README.md"]
    assert project.git("status", "--porcelain") == "?? mine.txt\n" and not worktrees(project)
    assert list(project.root.glob(".bosun/kept/*/out/report.md")) and not list(
        project.root.glob(".git/*lock")
    )


def test_after_a_kill_at_any_step_the_same_command_finishes_the_job(project, conflicting):
    git = f'{shutil.which("git")} "$@"'
    head, has_landed = project.git("rev-parse", "main"), False
    for pattern in KILLS:
        is_last = f'last="{pattern}"; case "$* $GIT_WORK_TREE" in $last)'
        project.install("git", f"{is_last} {git}; kill -9 $PPID; exit;; esac; exec {git}")
        assert land(project, "side").code == -signal.SIGKILL, pattern
        (project.base / "bin/git").unlink()
        has_landed = has_landed or pattern.startswith("update-ref -m bosun")
        assert (project.git("rev-parse", "main") != head) == has_landed, pattern

    for number in range(400):  # So that removing it takes a while.
        (conflicting / "node_modules" / str(number)).mkdir(parents=True)
    process = project.start("land", "side")
    until(lambda: not (conflicting / ".git").exists(), every=0.001)
    process.kill()
    assert land(project, "side").code == 0
    assert_landed(project)
    assert project.bosun("undo").code == 0 and project.git("rev-parse", "main") == head
    assert project.git("status", "--porcelain") == "?? mine.txt\n" and project.branches == ["bosun/side"]


# The repository moves to a small disk, which is then filled until only so many KiB are left.
ON_A_FULL_DISK = """
set -e
cp -a . ../spare; mount -t tmpfs -o size=8m none "$PWD"; cd "$PWD"; cp -a ../spare/. .
head=$(git rev-parse main)
for room in $(seq 60 120 2000); do
    rm -f .git/filler; head -c 8m /dev/zero > .git/filler || truncate -s -${room}K .git/filler
    "$@" >> ../said 2>&1 && break
    rm .git/filler
    test $(git rev-parse main) = $head; test "$(git status --porcelain)" = "?? mine.txt"
    test ! -L .git/index.lock; echo $room >> ../refused
done
rm .git/filler; test -z "$(git branch --list bosun/side)" || "$@"; cp -a . ../result
"""


def test_a_full_disk_leaves_the_base_untouched_or_landed(project, side, bubblewrap):
    if not works_here("unshare", "-rm", "true"):
        pytest.skip("needs user namespaces")
    project.commit()
    (side("side", "echo Theirs. > README.md") / "large.txt").write_text("x" * 100_000)
    project.write("mine.txt", "not committed\n")
    argv = ["unshare", "-rm", "sh", "-c", ON_A_FULL_DISK, "sh", *project.program]
    run = project.wait(project.spawn([*argv, "land", "side", "--permission-mode", "auto"]))
    said = (project.base / "said").read_text()
    assert run.code == 0 and "disk is full" in said and "Internal error" not in said, said + run.err
    project.root = project.base / "result"
    assert len(tree(project.root)["large.txt"][1]) == 100_000 and (project.base / "refused").exists()
    assert project.git("show", "main:README.md") == "Theirs.\n" and not worktrees(project)
    assert project.git("status", "--porcelain") == "?? mine.txt\n"
