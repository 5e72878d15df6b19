import random
import select
import subprocess

import pytest

from bosun.protocol.jobs import BURST_TAIL_BYTES
from bosun.workers.shell.flood import read_burst


@pytest.mark.parametrize("size", [1, BURST_TAIL_BYTES, BURST_TAIL_BYTES + 1, 3_000_001])
def test_a_burst_gives_its_last_bytes_in_order_and_counts_the_rest(tmp_path, size):
    (tmp_path / "data").write_bytes(data := random.Random(size).randbytes(size))
    argv, position = ["cat", tmp_path / "data", "-"], 0
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as cat:
        while position < size:
            select.select([cat.stdout], [], [])
            burst = read_burst(cat.stdout.fileno())
            position += burst.skipped + len(burst.data)
            assert data[:position].endswith(burst.data)
            assert not burst.skipped or len(burst.data) == BURST_TAIL_BYTES
