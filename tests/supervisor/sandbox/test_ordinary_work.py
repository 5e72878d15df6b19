"""A sandbox that gets in the way is switched off. Each runs as root and as an ordinary user."""

import json
import os
import shutil
import sys
import zipfile

import pytest

from support.model import calls, runs
from support.processes import works_here

# An ordinary user may be unable to reach a Python in root's home, except as the owner of a namespace.
AS_ORDINARY_USER = ("unshare", "--user", "--map-user=1000", "--map-group=1000")
AS_ROOT = ("unshare", "--user", "--map-root-user")


def as_user_under(backend):
    """And as root under the other."""
    [other] = {"bubblewrap", "landlock"} - {backend}
    return pytest.mark.parametrize(
        ("identity", "backend"), [("user", backend), ("root", other)], indirect=True
    )


@pytest.fixture(autouse=True)
def identity(request, project, backend):
    if (request.param == "root") != (os.geteuid() == 0):
        prefix = AS_ROOT if request.param == "root" else AS_ORDINARY_USER
        if not works_here(*prefix, "true"):
            pytest.skip("needs unshare, and user namespaces")
        project.program = [*prefix, *project.program]
    project.env["PYTHON"] = os.path.realpath(sys.executable)


def succeeds(project, *steps):
    run = project.task(*steps)
    assert run.code == 0 and not any(result["is_error"] for result in run.events("tool_result")), run.out


@as_user_under("bubblewrap")
def test_a_commit_with_a_hook_also_in_a_linked_worktree(project):
    project.commit()
    project.write(".git/hooks/pre-commit", "#!/bin/sh\necho checked > hook-ran\ngit add hook-ran\n").chmod(
        0o755
    )
    commit = "git add -A && git commit -qm \"$(cat <<'EOF'\nSecond\nEOF\n)\" && git status --short"
    for root in (project.root, project.base / "linked"):
        if root != project.root:
            project.git("worktree", "add", "-q", "-b", "side", str(root), "HEAD~")
        project.root = root
        succeeds(project, calls("write_file", path="a", content="x"), runs(commit))
        assert project.git("show", "--format=%s", "--name-only").split() == ["Second", "a", "hook-ran"]
        assert project.git("status", "--short", "--ignored") == ""


@as_user_under("landlock")
def test_python_with_a_venv_a_wheel_a_test_server_and_multiprocessing(project, model):
    with zipfile.ZipFile(project / "tiny-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("tiny.py", "ANSWER = -42\n")
        wheel.writestr("tiny-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: tiny\nVersion: 1\n")
        wheel.writestr(
            "tiny-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
        )
        wheel.writestr("tiny-1.dist-info/RECORD", "")
    project.write("check.py", CHECK)
    if not works_here(project.env["PYTHON"], "-m", "pip", "--version"):
        pytest.skip("needs a Python with pip")
    install = (
        "$PYTHON -m venv --without-pip v && $PYTHON -m pip -q --python v/bin/python install --no-index *.whl"
    )
    succeeds(project, runs(install), runs("v/bin/python check.py"))
    assert model.results[1].endswith("200 [42]")


CHECK = """\
import http.client, http.server, multiprocessing, os, threading, tiny
if __name__ == "__main__":
    os.openpty()
    with multiprocessing.Pool(2) as pool:
        results = pool.map(abs, [tiny.ANSWER])
    server = http.server.HTTPServer(("127.0.0.1", 0), http.server.SimpleHTTPRequestHandler)
    threading.Thread(target=server.handle_request).start()
    client = http.client.HTTPConnection(*server.server_address)
    client.request("HEAD", "/")
    print(client.getresponse().status, results)
"""


@pytest.mark.skipif(not shutil.which("npm"), reason="needs npm")
@as_user_under("bubblewrap")
def test_npm_installs_a_local_package_with_a_cache_that_lasts(project, model):
    project.write(
        project.home / ".npmrc", "//registry.invalid/:_authToken=made-up\nregistry=http://registry.invalid/\n"
    )
    project.write("package.json", json.dumps({"name": "app", "version": "1.0.0"}))
    project.write("lib/package.json", json.dumps({"name": "lib", "version": "1.0.0"}))
    succeeds(
        project, runs("npm install --offline --no-audit --no-fund --install-links ./lib && npm config list")
    )
    assert "http://registry.invalid/" in model.results[0] and "authToken" not in model.results[0]
    assert (project / "node_modules/lib/package.json").exists()
    assert list(project.state.glob("caches/*/npm/_cacache")) and not (project.home / ".npm").exists()
