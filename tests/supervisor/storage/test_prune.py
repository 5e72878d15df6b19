import os
import shutil
import subprocess
import sys
import time

import pytest

from bosun.supervisor.sandbox.folders import hold_project
from bosun.supervisor.settings.project_scope import claims
from bosun.supervisor.settings.schema import Settings
from bosun.supervisor.storage.folder_identity import project_name
from bosun.supervisor.storage.inventory import inventory
from bosun.supervisor.storage.prune import prune
from bosun.supervisor.storage.sizes import measure
from support.front_end import FrontEnd
from support.model import runs, writes
from support.processes import works_here

MIB = 2**20
PLENTY = 2**40
CACHE_A_WHEEL = 'mkdir -p "$PIP_CACHE_DIR" && echo x > "$PIP_CACHE_DIR/old.whl" && touch $TMPDIR/kept a'


def age(top, days):
    for path in (top, *top.rglob("*")):
        os.utime(path, (time.time() - days * 86_400,) * 2, follow_symlinks=False)


def fill(directory, megabytes=0, files=0, days=0):
    directory.mkdir(parents=True)
    (directory / "data").write_bytes(os.urandom(megabytes * MIB))
    for number in range(files):
        (directory / str(number)).write_text("x")
    age(directory, days)
    return directory


@pytest.fixture
def state(tmp_path):
    (tmp_path / "state").mkdir()
    return tmp_path / "state"


def used(state, name, days, exists=True):
    """A project's store and cache, of 1 MiB each."""
    folder = state.parent / name
    if exists:
        folder.mkdir()
    with hold_project(state, folder):
        parts = [fill(state / kind / project_name(folder), 1) for kind in ("checkpoints", "caches")]
    for part in parts:
        age(part, days)
    return parts


def test_only_what_can_be_pruned_goes_with_age(state):
    doomed = [
        *used(state, "old", 91),
        fill(state / "caches/config/0a", days=91),
        fill(state / "tmp/a", days=8),
    ]
    doomed.append(fill(state / "logs", days=91) / "data")
    kept = [*used(state, "new", 89), fill(state / "caches/config/0b"), fill(state / "tmp/b", days=6)]
    kept += [fill(state / name / "x", days=400) for name in ("sessions", "secrets", "worktrees", "kept")]
    prune(state, PLENTY)
    assert [path for path in doomed + kept if path.exists()] == kept
    assert not list(state.rglob(".bosun-*")) and not (state / "locks" / doomed[0].name).exists()


@pytest.mark.parametrize(("megabytes", "left"), [(6, "SCSCSC"), (5, "S-SCSC"), (3, "S---SC"), (1, "----S-")])
def test_the_least_recently_used_go_first_and_undo_history_last(state, megabytes, left):
    parts = [*used(state, "oldest", 3), *used(state, "gone", 2, exists=False), *used(state, "newest", 1)]
    prune(state, megabytes * MIB + MIB // 2)
    assert "".join(mark if part.exists() else "-" for mark, part in zip("SC" * 3, parts, strict=True)) == left


def test_undo_history_does_not_make_room_for_a_cache_in_use(state):
    store, cache = used(state, "closed", 1)
    with hold_project(state, folder := state.parent / "open"):
        large = fill(state / "caches" / project_name(folder), 4, days=400)
        prune(state, 2 * MIB)
    assert store.exists() and large.exists() and not cache.exists()


def test_links_are_not_followed(state, tmp_path):
    outside = fill(tmp_path / "outside/inner", 2)
    (outside / "data").chmod(0o400)
    store, cache = used(state, "old", 0)
    for link in (cache / "link", state / "caches/link", state / "tmp"):
        link.symlink_to(outside.parent)
    os.link(outside / "data", cache / "hard")
    age(state, 400)
    age(outside, 400)
    prune(state, 1)
    assert not cache.exists() and not store.exists() and (outside / "data").stat().st_mode & 0o777 == 0o400


def test_read_only_and_deep_directories_go(state):
    cache = fill(state / "caches/0a")
    modules = [fill(cache / "go-mod"), fill(cache / "go-mod/a@v1"), fill(cache / "go-mod/a@v1/closed")]
    subprocess.run(["mkdir", "-p", "d/" * 1200], cwd=cache, check=True)
    os.utime(cache, (0, 0))
    for directory, mode in zip(reversed([cache, *modules]), (0, 0o555, 0o555, 0o555), strict=True):
        directory.chmod(mode)
    # Root ignores modes, unless it gives up its capabilities.
    as_a_user = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] if os.geteuid() == 0 else []
    if not works_here(*as_a_user, "true"):
        pytest.skip("needs setpriv")
    code = (
        "import pathlib; from bosun.supervisor.storage.prune import prune; prune(pathlib.Path.cwd(), 2**40)"
    )
    subprocess.run([*as_a_user, sys.executable, "-c", code], cwd=state, check=True)
    assert os.listdir(state / "caches") == []


def test_a_deletion_that_was_cut_off_is_finished(state):
    fill(state / "caches/.bosun-0a.tmp/pip")
    prune(state, PLENTY)
    assert os.listdir(state / "caches") == []


def test_a_count_that_was_cut_off_goes_on(state):
    fill(fill(state / "caches/0a", files=5) / "inner", 1, files=5)
    (state / "locks").mkdir()
    [item] = inventory(state)
    counts = [measure(state, [item], deadline=0)[item] for _ in range(14)]
    assert [size.files for size in counts] == [*range(1, 14), 13] and not counts[-1].pending
    assert counts[-1].total == measure(state, [item], recount_s=0)[item].total > MIB


def test_a_large_cache_is_not_counted_at_each_start_but_is_before_anything_goes(state, monkeypatch):
    _, other = used(state, "other", 1)
    large = fill(state / "caches/0a", 20, files=1001)
    prune(state, PLENTY)
    (large / "data").unlink()
    assert max(size.total for size in measure(state, inventory(state)).values()) > 20 * MIB
    later = time.time() + 3600
    monkeypatch.setattr(time, "time", lambda: later)
    prune(state, 15 * MIB)
    assert other.exists() and large.exists()


def test_what_a_session_uses_stays_until_it_has_closed(project, model, closing, backend):
    project.write(os.path.join(project.env["HOME"], ".npmrc"), "_authToken=made-up\nfund=false\n")
    ui = closing(FrontEnd(project, overrides={"permission": "auto"}, debug=True)).started()
    model.script(runs(CACHE_A_WHEEL))
    ui.ask()
    patterns = ("caches/*/pip/old.whl", "checkpoints/*/*", "caches/config/*/.npmrc", "tmp/*/kept", "logs/*")
    paths = [next(project.state.glob(pattern)) for pattern in patterns]
    age(project.state, 400)
    prune(project.state, 1)
    assert all(path.exists() for path in paths)
    ui.close()
    ui.process.wait()
    prune(project.state, PLENTY)
    assert paths[0].exists()  # Closing counts as a use.
    age(project.state, 400)
    prune(project.state, PLENTY)
    assert not any(path.exists() for path in paths)


def test_a_short_run_prunes_to_the_users_limit_and_not_to_the_projects(project, model):
    cache = fill(project.state / "caches/0a", 3, days=1)
    old = fill(project.state / "caches/0b", days=400)
    project.write(".bosun/settings.json", '{"max_storage_mb": 1}')
    assert [claim.need for claim in claims({"max_storage_mb": 1}, Settings())] == ["impossible"]
    assert project.task().code == 0 and cache.exists() and not old.exists()
    project.configure(max_storage_mb=2)
    assert project.task().code == 0 and not cache.exists()


def test_doctor_names_the_projects_that_take_the_space(project, model, no_servers):
    project.task(writes("a", ""))
    used(project.state, "deleted", 400, exists=False)
    fill(project.state / "caches" / project_name(project.root) / "npm", 3)
    (project.state / "locks" / project_name(project.root)).unlink()

    def storage():
        checks = project.bosun("--json", "doctor").events("check")
        return next(check["message"] for check in checks if check["name"] == "storage")

    message = storage()
    assert " MiB of 20 GiB" in message and f"Largest: {project.root} (" in message and "sessions/" in message
    assert f"{project.state.parent}/deleted (gone, undo history 1 MiB, package caches 1 MiB)" in message
    shutil.rmtree(project.state / "locks")
    assert "unknown project" in storage()


def test_a_downloaded_python_stays_while_its_project_exists(state):
    caches = [used(state, name, 91, exists=name == "here")[1] for name in ("here", "gone")]
    for cache in caches:
        fill(cache / "uv-python/cpython-3.13/bin")
        age(cache, 91)
    prune(state, PLENTY)
    prune(state, 0)
    assert list((state / "caches").iterdir()) == caches[:1] and os.listdir(caches[0]) == ["uv-python"]
