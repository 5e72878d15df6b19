"""Against made-up directories, so what the kernel does with these files is not tested."""

import os

import pytest

from bosun.protocol.jobs import Limits, OverLimit
from bosun.supervisor.processes.cgroups import Cgroup, available_memory, delegated_cgroup
from bosun.workers.shell.limits import LimitWatch


def make(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


@pytest.mark.parametrize(
    "files",
    [
        {"member": "0::/a/b\n", "a/memory.max": "5000000\n", "a/b/memory.max": "max\n"},
        {"member": "0::/\n", "memory.max": "5000000\n"},
        {"member": "4:memory:/docker/x\n0::/\n", "memory/memory.limit_in_bytes": "5000000\n"},
    ],
)
def test_a_containers_limit_is_all_the_memory_that_there_is(tmp_path, files):
    make(tmp_path, files)
    assert available_memory(tmp_path, tmp_path / "member") == 5_000_000
    assert available_memory(tmp_path, tmp_path / "missing") > 5_000_000


def test_a_cgroup_that_is_only_writable_is_left_alone(tmp_path):
    make(tmp_path, {"member": "0::/scope\n", "scope/cgroup.procs": "12\n"})
    assert delegated_cgroup(tmp_path, tmp_path / "member") is None
    assert os.listdir(tmp_path / "scope") == ["cgroup.procs"]


def test_a_delegated_cgroup_is_emptied_and_limits_its_children(tmp_path):
    make(tmp_path, {"member": "0::/scope\n", "scope/cgroup.procs": "12\n"})
    try:
        os.setxattr(tmp_path / "scope", "user.delegate", b"1")
    except (OSError, AttributeError):
        pytest.skip("needs extended attributes")
    assert delegated_cgroup(tmp_path, tmp_path / "member") == tmp_path / "scope"
    assert (tmp_path / "scope/main/cgroup.procs").read_text() == "12"
    assert (tmp_path / "scope/cgroup.subtree_control").read_text() == "+memory +pids"


def test_the_kernels_kill_is_reported_and_a_program_without_limits_has_none(tmp_path):
    cgroup = Cgroup(tmp_path)
    [folder] = tmp_path.iterdir()
    make(folder, {"memory.events": "max 9\noom 1\n"})
    watch = LimitWatch(cgroup.apply(Limits(200, 40)))
    assert watch.check(is_gone=True) is None
    make(folder, {"memory.events": "max 20\noom 2\n"})
    assert watch.check(is_gone=True) == OverLimit("memory", 264, 200)
    assert cgroup.apply(None) is None
    assert (folder / "memory.max").read_text() == (folder / "pids.max").read_text() == "max"
