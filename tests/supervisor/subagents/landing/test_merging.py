import subprocess

import pytest

from bosun.supervisor.git.client import Git
from bosun.supervisor.git.plumbing import plumbing_for
from bosun.supervisor.processes.table import ProcessTable
from bosun.supervisor.worktrees.merging import Side, merge

START = """
for name in text moved twice dropped kind mode; do seq 20 | sed s/^/$name/ > $name; done; printf '\\0a' > blob
git update-index --add --cacheinfo 160000,$(printf 1%.0s $(seq 40)),module; mkdir module
"""
OURS = """
sed -i 1s/$/o/ text dropped mode; mv moved here; mv twice ours; printf '\\0o' > blob; echo o > place
echo o > "$(printf 'new\\n\\351')"; git update-index --cacheinfo 160000,$(printf 2%.0s $(seq 40)),module
"""
THEIRS = """
sed -i 1s/$/t/ text moved; rm dropped; mv twice theirs; printf '\\0t' > blob; mkdir place; echo t > place/file
chmod +x mode; ln -sf text kind; echo t > "$(printf 'new\\n\\351')"
git update-index --cacheinfo 160000,$(printf 3%.0s $(seq 40)),module
"""


@pytest.mark.usefixtures("any_git")
async def test_every_kind_of_conflict_is_named_and_no_side_is_dropped(project):
    project.commit()
    commits = []
    for script in (START, OURS, f"git checkout -q HEAD~; {THEIRS}"):
        subprocess.run(["sh", "-ec", script], cwd=project.root, env=project.env, check=True)  # noqa: ASYNC221
        project.git("add", "-A")
        project.git("commit", "-qm", "Next")
        commits.append(project.git("rev-parse", "HEAD").strip())
    start, ours, theirs = commits
    git = await plumbing_for(Git(ProcessTable(), project.root, project.env))
    merged = await merge(git, [start], Side(ours, "ours"), Side(theirs, "theirs"))

    conflicts = {name.partition("~")[0] for name in merged.conflicts}
    assert conflicts == {
        "text",
        "dropped",
        "twice",
        "ours",
        "theirs",
        "blob",
        "place",
        "new\n\udce9",
        "module",
    }
    rows = {row.partition("\t")[2]: row for row in await git.names("ls-tree", "-rz", merged.tree)}
    assert {"dropped", "ours", "theirs", "blob", "place/file"} < rows.keys() and "2222" in rows["module"]
    assert any(name.startswith("place~") for name in rows) and not {"moved", "twice"} & rows.keys()
    assert rows["mode"].startswith("100755") and rows["kind"].startswith("120000")
    assert project.git("show", f"{merged.tree}:here").startswith("moved1t\n")
    assert project.git("show", f"{merged.tree}:text").startswith("<<<<<<< ours (in conflict)\ntext1o\n")
    assert not project.git("status", "--porcelain")
