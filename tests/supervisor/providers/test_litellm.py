"""Whole sessions through a real LiteLLM proxy, with the scripted model in Anthropic's place behind it."""

import json
import os
import re
import shutil
import socket
import subprocess

import httpx
import pytest

from support.model import Tokens, calls, runs, says
from support.model_wires import SIGNATURE
from support.waiting import until

LITELLM = shutil.which("litellm")
pytestmark = [pytest.mark.skipif(not LITELLM, reason="needs the litellm proxy"), pytest.mark.timeout(300)]

MASTER_KEY, UPSTREAM_KEY = "sk-made-up-for-the-proxy-0123456789", "made-up-for-the-vendor"


def is_up(url):
    try:
        return httpx.get(f"{url}/health/liveliness", trust_env=False).is_success
    except httpx.HTTPError:
        return False


@pytest.fixture
def proxy(model, tmp_path, nowhere):
    upstream = {"model": "anthropic/claude-sonnet-5-5", "api_base": model.root, "api_key": UPSTREAM_KEY}
    config = {
        "model_list": [{"model_name": "claude-sonnet-5-5", "litellm_params": upstream}],
        "general_settings": {"master_key": MASTER_KEY},
    }
    (tmp_path / "config.yaml").write_text(json.dumps(config))
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    # With a dead proxy for all but loopback, it can fetch nothing.
    env = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "HTTPS_PROXY": nowhere, "NO_PROXY": "127.0.0.1"}
    env |= dict.fromkeys(("LITELLM_LOCAL_MODEL_COST_MAP", "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS"), "True")
    command = [LITELLM, "--config", "config.yaml", "--host", "127.0.0.1", "--port", str(port)]
    with subprocess.Popen(command, cwd=tmp_path, env=env) as process:
        try:
            url = f"http://127.0.0.1:{port}"
            until(lambda: process.poll() is not None or is_up(url), seconds=240, every=0.2)
            assert process.poll() is None, "the proxy did not start: it needs litellm[proxy]"
            yield url
        finally:
            process.kill()


def test_a_session_on_each_wire_is_cached_and_keeps_its_thinking(project, model, proxy):
    model.key, model.usage = UPSTREAM_KEY, Tokens(input=1000, cache_read=700, cache_write=200)
    project.configure(
        model="claude-sonnet-5-5", api_key_command=f"echo {MASTER_KEY}", reasoning_effort="high"
    )
    for provider, path in (("custom", "/v1"), ("anthropic", "")):
        project.configure(provider=provider, base_url=proxy + path)
        model.requests.clear()
        run = project.task(
            calls("load_tools", names=["create_dir"]),
            says("Looking.", thinking="Hm.") + calls("create_dir", path=provider) + runs("echo $((6 * 7))"),
            says("All done."),
        )
        assert (run.code, run.result["answer"], run.result["tokens_in"]) == (0, "All done.", 3000)
        assert (project / provider).is_dir() and len(model.requests) == 3
        last = model.requests[-1]
        assert "42" in str(last.results[-1]) and last.json["output_config"]["effort"] == "high"
        assert last.text.count("cache_control") == 3 and SIGNATURE in last.text and '"Hm."' in last.text
        assert ("create_dir" in last.tools) == (provider == "custom")
        assert ("inline-tools" in last.headers.get("anthropic-beta", "")) == (provider == "anthropic")
        assert re.search(r"cache reads\W+2,100\W+cache writes\W+600", project.bosun("continue", "/cost").out)
