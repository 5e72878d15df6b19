"""The adapter under Harbor's own command, which needs Python 3.12 and so an environment of its own."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from support.model import Tokens, Turn, calls, runs, says
from support.project import KEY
from support.source import SOURCE, run

HARBOR = shutil.which("harbor")
pytestmark = [
    pytest.mark.skipif(not HARBOR, reason="needs harbor, with bosun beside it"),
    pytest.mark.timeout(600),
]

VALIDATE = "import sys, harbor.models.trajectories as t; t.Trajectory.model_validate_json(sys.stdin.read())"
# The task's test passes only if the server is still there to answer it.
SERVER = "(for n in $(seq 600); do [ -e asked ] && echo 1 > answer && break; sleep 0.1; done) &"
TEST = """cd /app; touch asked; for n in $(seq 100); do [ -s answer ] || sleep 0.1; done
cp answer /logs/verifier/reward.txt"""


def validated(trajectory):
    run(Path(HARBOR).resolve().with_name("python"), "-c", VALIDATE, input=trajectory)
    return json.loads(trajectory)


def test_a_trial_installs_bosun_runs_it_and_keeps_its_server(project, model, bubblewrap):
    instruction = "-x 'it's' $(touch ran)"
    project.write("task/instruction.md", instruction)
    project.write("task/task.toml", "")
    project.write("task/environment/Dockerfile")
    project.write("task/tests/test.sh", f"#!/bin/bash\n{TEST}\n")
    model.key, model.usage = KEY, Tokens(input=100, output=7)
    model.script(runs(SERVER))
    places = {"LOCAL_ROOT": str(project.base / "root"), "PYTHONPATH": str(SOURCE / "tests/support")}
    run(
        *(HARBOR, "trials", "start", "--path", "task", "--trials-dir", "trials", "--trial-name", "one"),
        *("--agent", "bosun.ui.harbor:Bosun", "--env", "local_environment:LocalEnvironment"),
        *("--model", "custom/test-model", "--base-url", model.url, "--ae", f"CUSTOM_API_KEY={KEY}"),
        *("--agent-kwarg", "max_steps=5", "--effort", "low"),
        cwd=project.root,
        env=os.environ | places | {"HARBOR_TELEMETRY": "0", "LITELLM_LOCAL_MODEL_COST_MAP": "True"},
    )
    result = json.loads((project / "trials/one/result.json").read_text())
    assert result["exception_info"] is None and result["verifier_result"]["rewards"] == {"reward": 1}
    assert result["agent_result"]["n_output_tokens"] == 14 and model.requests[0].task == instruction
    steps = validated((project / "trials/one/agent/trajectory.json").read_text())["steps"]
    assert steps[-2]["tool_calls"][0]["arguments"] == {"command": SERVER}


VARIABLES = """
import json, pathlib, sys
from bosun.ui.harbor import Bosun
print(json.dumps([Bosun(pathlib.Path(), model_name=name)._model_variables() for name in sys.argv[1:]]))
"""


def test_a_clouds_model_needs_only_the_hosts_variables(project):
    host = {"GOOGLE_API_KEY": "g", "AWS_BEARER_TOKEN_BEDROCK": "b", "AWS_REGION": "eu-west-1"}
    host |= {
        "VERTEXAI_PROJECT": "p",
        "CLOUDSDK_AUTH_ACCESS_TOKEN": "v",
        "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    }
    python, env = Path(HARBOR).resolve().with_name("python"), host | {"HOME": str(project.home)}
    printed = subprocess.check_output(
        [python, "-c", VARIABLES, "gemini/m", "bedrock/m", "vertex_ai/m"], env=env
    )
    assert json.loads(printed) == [
        {"BOSUN_MODEL": "m", "BOSUN_PROVIDER": provider, **variables}
        for provider, variables in [
            ("gemini", {"GEMINI_API_KEY": "g"}),
            ("bedrock", {"AWS_BEARER_TOKEN_BEDROCK": "b", "AWS_REGION": "eu-west-1"}),
            ("vertex", {"CLOUDSDK_AUTH_ACCESS_TOKEN": "v", "ANTHROPIC_VERTEX_PROJECT_ID": "p"}),
        ]
    ]


def test_an_export_is_a_valid_trajectory_whatever_happened(project):
    broken = Turn(calls=(("read_file", "[1"),))
    done = project.task(says("", thinking="Hmm.") + broken + runs("echo hi"), calls("task", prompt="help"))
    exported = project.bosun("sessions", "export", "--format", "atif", done.result["session_id"])
    trajectory = validated(exported.out)
    first = next(step for step in trajectory["steps"] if step["source"] == "agent")
    assert first["reasoning_content"] == "Hmm." and first["observation"]["results"][1]["content"] == "hi"
    assert trajectory["final_metrics"]["total_prompt_tokens"] == done.result["tokens_in"]
