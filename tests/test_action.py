"""The GitHub Action's scripts, each run with the variables that action.yml gives it."""

import json
import re
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs, urlsplit

import pytest
import yaml

from support.model import calls, runs, says
from support.project import BOSUN
from support.source import SOURCE

FOLDER = SOURCE / ".github/actions/bosun"
ACTION = yaml.safe_load((FOLDER / "action.yml").read_text())
TOKEN = "made-up-token"


class GitHub(BaseHTTPRequestHandler):
    def respond(self):
        comments, (_, _, path, query, _) = self.server.comments, urlsplit(self.path)
        status, body = 200, json.loads(self.rfile.read(int(self.headers["content-length"] or 0)) or "{}")
        if path == "/user" or self.headers["authorization"] != f"Bearer {TOKEN}":
            status = 403
        elif self.command == "GET":
            body = comments[(int(parse_qs(query)["page"][0]) - 1) * 100 :][:100]
        elif self.command == "POST":
            assert path == "/repos/us/it/issues/7/comments"
            comments.append({"id": len(comments), "user": {"type": "Bot"}, **body})
        else:
            comments[int(path.removeprefix("/repos/us/it/issues/comments/"))] |= body
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    do_GET = do_POST = do_PATCH = respond  # noqa: N815

    def log_message(self, *_):
        pass


@pytest.fixture
def github():
    with HTTPServer(("127.0.0.1", 0), GitHub) as server:
        server.comments = []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def use(project, github, tmp_path):
    """Gives the exit code, the workflow commands that the runner would obey, and the outputs."""

    def run(env=None, python=sys.executable, **given):
        known = {f"inputs.{name}": one["default"] for name, one in ACTION["inputs"].items()}
        known |= {f"inputs.{k.replace('_', '-')}": v for k, v in {"github_token": TOKEN, **given}.items()}
        known["steps.python.outputs.python-path"] = str(python)
        code, log, outputs = 0, "", tmp_path / "outputs"
        env = (env or project.env | {"BOSUN_BIN": BOSUN}) | {
            "GITHUB_ACTION_PATH": str(FOLDER),
            "GITHUB_API_URL": f"http://127.0.0.1:{github.server_port}",
            "GITHUB_EVENT_PATH": str(project.write(tmp_path / "event", '{"pull_request": {"number": 7}}')),
            "GITHUB_OUTPUT": str(outputs),
            "GITHUB_REPOSITORY": "us/it",
            "GITHUB_STEP_SUMMARY": str(tmp_path / "summary"),
            "GITHUB_WORKSPACE": str(project.root),
            "RUNNER_TEMP": str(tmp_path),
        }
        for step in (one for one in ACTION["runs"]["steps"] if "run" in one):
            if step["id"] != "comment" or known["inputs.comment"] == "true":
                outputs.write_text("")
                own = {name: known.get(value.strip("${} "), "") for name, value in step["env"].items()}
                done = project.wait(project.spawn(["bash", "-c", step["run"]], env=env | own))
                code, log = code or done.code, log + done.out + done.err
                for name, _, value in re.findall(r"(?s)([\w-]+)<<(\w+)\n(.*?)\n\2\n", outputs.read_text()):
                    known[f"steps.{step['id']}.outputs.{name}"] = value
        log = re.sub(r"(?s)::stop-commands::(\w+)\n.*?\n::\1::\n", "", log)
        results = {name: known.get(one["value"].strip("${} ")) for name, one in ACTION["outputs"].items()}
        return code, log.splitlines(), results

    return run


def test_a_review_annotates_lines_fails_and_keeps_one_comment(project, model, github, use):
    project.write("sub/a,b.py", "x\n")
    project.commit()
    project.write("sub/a,b.py", "y\n")
    github.comments += (
        {"id": n, "user": {"type": "User"}, "body": "<!-- bosun:bosun -->\n"} for n in range(100)
    )
    finding = calls("report_finding", severity="blocking", path="a,b.py", line=1, message="100%\n::error::x")
    model.script(finding, says("@all ![x](http://x.invalid)\n::add-mask::y"))
    code, commands, outputs = use(command="review", comment="true", working_directory="sub")
    assert commands[0] == "::error file=sub/a%2Cb.py,line=1,title=bosun::100%25%0A::error::x"
    assert (code, len(commands), outputs["outcome"], outputs["findings"]) == (1, 2, "review_blocking", "1")
    assert (outputs["exit-code"], outputs["passed"]) == ("9", "false") and outputs["summary"].endswith("::y")
    assert not any(live in github.comments[100]["body"] for live in ("@all", "![", "http://"))
    assert use(command="review", comment="true")[0] == 0
    assert len(github.comments) == 101 and "review: success" in github.comments[100]["body"]


def test_inputs_stay_text_and_commands_get_no_token(project, model, use):
    prompt = '--json "$(touch ran)"; `touch ran`\n::error::x'
    model.script(runs("env"))
    code, commands, outputs = use(
        prompt=prompt, permission_mode="auto", comment="true", github_token="wrong-one"
    )
    assert code == 0 and model.requests[0].task == prompt and not (project / "ran").exists()
    assert "wrong-one" not in model.results[0] and "GITHUB_OUTPUT" not in model.results[0]
    assert (
        len(commands) == 1 and "pull-requests: write" in commands[0] and commands[0].startswith("::warning")
    )
    assert outputs["session-id"] in (project / outputs["events"]).read_text()


@pytest.mark.parametrize(
    ("inputs", "code", "start"),
    [
        ({}, 1, "::error title=bosun::bosun ended with approval_blocked"),
        (
            {"allow_outcomes": "step_limit, approval_blocked"},
            0,
            "::warning title=bosun::bosun ended with approval",
        ),
        ({"allow_outcomes": "budget"}, 1, "::error title=bosun::allow-outcomes has 'budget'"),
        ({"max_steps": "few"}, 1, "::error title=bosun::bosun ended with usage_error"),
        ({"command": "rm"}, 1, "::error title=bosun::command must be"),
    ],
)
def test_outcomes(project, model, use, inputs, code, start):
    model.script(runs("touch made"))
    found, [command], _ = use(prompt="go", **inputs)
    assert found == code and command.startswith(start) and not (project / "made").exists()


def test_a_failed_install_says_so(project, use):
    code, commands, _ = use(project.env, prompt="go", install="-e evil")
    assert code == 1 and "install must be" in commands[0]


def test_no_script_holds_an_expression_and_only_the_comment_has_the_token():
    steps = ACTION["runs"]["steps"]
    assert not any("${{" in step.get("run", "") for step in steps)
    assert [step["id"] for step in steps if "token" in str(step)] == ["comment"]
    assert all(f"inputs.{name} " in str(steps) for name in ACTION["inputs"])


@pytest.mark.skipif(not shutil.which("actionlint"), reason="needs actionlint")
def test_actionlint_passes_the_workflows_and_the_example(project):
    shutil.copytree(SOURCE / ".github", project / ".github")
    [example] = re.findall(r"(?s)```yaml\n(.*?)```", (SOURCE / "docs/automation.md").read_text())
    project.write(
        ".github/workflows/example.yml", re.sub(r"\S+(/\.github/actions/bosun)@\S+", r".\1", example)
    )
    project.commit()
    done = subprocess.run(["actionlint"], cwd=project.root, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


def test_a_python_that_needs_a_library_path_gets_one(project, model, use, tmp_path):
    moved = f'#!/bin/sh\n[ "$LD_LIBRARY_PATH" = "{tmp_path}/moved/lib" ] && exec "{sys.executable}" "$@"\n'
    (python := project.write(tmp_path / "moved/bin/python", moved)).chmod(0o755)
    code, _, outputs = use(python=python, prompt="go")
    assert (code, outputs["outcome"]) == (0, "success")
