import subprocess
import sys
from pathlib import Path

import pytest

from soak.faults import FAULTS


@pytest.mark.timeout(300)
def test_each_fault_once(bubblewrap, landlock):
    argv = [sys.executable, Path(__file__).parent, f"--faults={len(FAULTS)}", "--jobs=1"]
    done = subprocess.run(argv, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
