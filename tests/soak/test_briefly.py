import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.timeout(300)
def test_one_round(bubblewrap, landlock):
    """Of the scenario that has most: edits, commands, git, a helper and a background job, in a worktree."""
    argv = [sys.executable, Path(__file__).parent, "--scenario=overlays", "--seed=0", "--faults=1"]
    done = subprocess.run(argv, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
