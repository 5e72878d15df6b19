"""A sandbox that gets in the way is switched off. Some run as root and some as an ordinary user."""

import json
import os
import shutil
import sys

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
def test_a_commit_with_a_hook_in_a_linked_worktree(project):
    project.commit()
    project.git("worktree", "add", "-q", "-b", "side", "../linked")
    hook = project.write(".git/hooks/pre-commit", "#!/bin/sh\necho checked > hook-ran\ngit add hook-ran\n")
    hook.chmod(0o755)
    project.root = project.base / "linked"
    commit = "git add -A && git commit -qm \"$(cat <<'EOF'\nSecond\nEOF\n)\" && git status --short"
    succeeds(project, calls("write_file", path="a", content="x"), runs(commit))
    assert project.git("show", "--format=%s", "--name-only").split() == ["Second", "a", "hook-ran"]
    assert project.git("status", "--short", "--ignored") == ""


@as_user_under("landlock")
def test_python_with_a_venv_a_test_server_and_multiprocessing(project, model):
    project.write("check.py", CHECK)
    succeeds(project, runs("$PYTHON -m venv --without-pip v && v/bin/python check.py"))
    assert model.results[0].endswith("200 [42]")


CHECK = """\
import http.client, http.server, multiprocessing, os, threading
if __name__ == "__main__":
    os.openpty()
    with multiprocessing.Pool(2) as pool:
        results = pool.map(abs, [-42])
    server = http.server.HTTPServer(("127.0.0.1", 0), http.server.SimpleHTTPRequestHandler)
    threading.Thread(target=server.handle_request).start()
    client = http.client.HTTPConnection(*server.server_address)
    client.request("HEAD", "/")
    print(client.getresponse().status, results)
"""


@pytest.mark.skipif(not shutil.which("npm"), reason="needs npm")
@pytest.mark.parametrize(("identity", "backend"), [("root", "bubblewrap")], indirect=True)
def test_npm_installs_from_a_member_of_a_workspace_with_a_cache_that_lasts(project):
    top = project.root = project.home / "code/app"
    project.write("package.json", json.dumps({"name": "top", "workspaces": ["packages/*"]}))
    project.root = project.write("packages/a/package.json", json.dumps({"name": "a"})).parent
    project.write("lib/package.json", json.dumps({"name": "lib", "version": "1.0.0"}))
    succeeds(
        project, runs("npm install --offline --no-audit --no-fund --no-update-notifier --install-links ./lib")
    )
    assert (top / "node_modules/lib/package.json").exists() and (top / "package-lock.json").exists()
    assert list(project.state.glob("caches/*/npm/_cacache")) and not (project.home / ".npm").exists()
