import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.timeout(300)
def test_a_few_rounds(bubblewrap, landlock):
    argv = [sys.executable, Path(__file__).parent, "--seed=0", "--faults=12"]
    done = subprocess.run(argv, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
