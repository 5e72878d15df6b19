import json
import re

import pytest

from bosun.supervisor.errors import UsageError
from bosun.supervisor.frontend import Frontend
from bosun.supervisor.providers.endpoints import address_of, choose_endpoint, require_key
from bosun.supervisor.providers.headers import configured_headers
from bosun.supervisor.providers.keys import KeyStore
from bosun.supervisor.providers.model import Model
from bosun.supervisor.settings.layers import Layer, merge, run_layers
from support.model import calls, delegates, refuses, runs, says
from support.project import KEY

GATEWAY, OWN = "https://gateway.invalid/v1", "https://own.invalid/v1"


def address(provider, env, /, **saved):
    return address_of(provider, merge([Layer("settings.json", saved), *run_layers(env, {}, [])]))


@pytest.mark.parametrize(
    ("host", "url"),
    [
        ("", "http://localhost:11434"),
        ("box", "http://box:11434"),
        ("box:81/path/", "http://box:81/path"),
        ("https://box", "https://box"),
        (":81", "http://127.0.0.1:81"),
        ("0.0.0.0", "http://127.0.0.1:11434"),
        ("[::1]", "http://[::1]:11434"),
    ],
)
def test_ollamas_variable_is_read_as_its_clients_read_it(host, url):
    assert address("ollama", {"OLLAMA_HOST": host}) == url


@pytest.mark.parametrize(
    ("saved", "url"),
    [
        ({}, GATEWAY),
        ({"endpoints": {"openai": OWN}}, GATEWAY),
        ({"provider": "custom", "base_url": OWN}, GATEWAY),
        ({"provider": "openai", "base_url": OWN}, OWN),
    ],
)
def test_only_a_base_url_of_that_provider_wins(saved, url):
    assert address("openai", {"OPENAI_BASE_URL": f"{GATEWAY}/"}, **saved) == url


def test_a_bad_address_stops_only_its_own_provider():
    env = {"OPENAI_BASE_URL": "gateway"}
    assert address("anthropic", env) == "https://api.anthropic.com"
    with pytest.raises(UsageError, match="OPENAI_BASE_URL"):
        address("openai", env)


@pytest.fixture
def project(project):
    """A price that is not in the settings is looked up by a program that is slow to start."""
    claudes = ("claude-opus-5-6", "eu.anthropic.claude-sonnet-5-5", "eu.anthropic.claude-haiku-5-5")
    project.configure(prices={name: {"input": 1, "output": 1} for name in ("test-model", "larger", *claudes)})
    return project


@pytest.fixture
def behind_a_gateway(project, model, nowhere, no_servers):
    """With a dead proxy, no request leaves the machine even if the variable is ignored."""
    project.configure(provider=None, base_url=None, permission="ask", max_retries=0)
    project.env |= {"OPENAI_API_KEY": KEY, "OPENAI_BASE_URL": model.url, "HTTPS_PROXY": nowhere}


def test_a_resumed_session_follows_the_variable(project, model, other_model, behind_a_gateway):
    assert project.task().code == 0
    project.env["OPENAI_BASE_URL"] = other_model.url
    assert project.bosun("continue", "go on").code == 0
    assert len(model.requests) == len(other_model.requests) == 1


def test_a_choice_of_model_is_saved_without_the_address(project, model, behind_a_gateway):
    model.models = ["test-model", "larger"]
    assert project.bosun("init", "--provider", "openai", "--model", "test-model").code == 0
    assert project.bosun("run", "/model larger").code == 0
    assert (project.saved["provider"], project.saved["model"]) == ("openai", "larger")
    assert model.url not in str(project.saved)
    assert model.url.split("/")[2] in project.bosun("doctor").out


@pytest.fixture
def key_command(project):
    """It prints a new key each time."""
    count = project.base / "count"
    project.configure(api_key_command=f"echo >> {count}; echo made-up-token-$(wc -l < {count})")


def test_a_key_command_runs_again_when_its_key_is_refused_and_stays_secret(project, model, key_command):
    project.env["GATEWAY_KEY"] = "made-up-gateway-key"
    project.configure(provider="anthropic", headers={"X-Team": "harbour", "X-Gateway-Key": "${GATEWAY_KEY}"})
    project.write("found.txt", "made-up-token-1 made-up-token-2 made-up-gateway-key")
    run = project.task(
        calls("scratchpad", text="a note"), refuses(401, "expired"), runs("cat found.txt; env")
    )
    assert run.code == 0 and [seen.key[-1] for seen in model.requests] == ["1", "1", "2", "2"]
    sent = model.requests[-1].headers
    assert (sent["authorization"], sent["x-team"]) == ("Bearer made-up-token-2", "harbour")
    assert sent["x-gateway-key"] == "made-up-gateway-key"
    assert "made-up-" not in model.results[-1] + project.journal.read_text() + run.out


@pytest.mark.parametrize(
    ("settings", "words", "requests"),
    [
        ({"api_key_command": "echo made-up-token-0"}, "key that api_key_command printed", 2),
        ({"api_key_command": "echo made-up-token-0; echo Sign in first >&2; exit 1"}, "Sign in first", 0),
        ({"api_key_command": "echo Hello; echo made-up-token-0"}, "printed more than a key", 0),
        ({"api_key_command": "printf %590s. >&2; set -x; echo made-up-token-0; false"}, "failed", 0),
        ({"api_key_command": "true", "base_url": "http://gateway.invalid"}, "only over HTTPS", 0),
        ({"headers": {"X-Team": "a\r\nb: made-up-token-0"}}, "not one line", 0),
    ],
)
def test_a_bad_key_command_or_header_is_explained(project, model, nowhere, settings, words, requests):
    project.env["http_proxy"] = nowhere  # So that nothing leaves, even if this fails.
    model.otherwise = refuses(401, "made-up-token-0 is wrong")
    project.configure(**settings)
    run = project.bosun("run", "hello")
    assert run.code and words in run.err and "made-up-token" not in run.err
    assert len(model.requests) == requests


def test_a_header_needs_its_variable():
    with pytest.raises(UsageError, match=r"\${UNSET}, which is not set"):
        configured_headers({"X-Team": "${UNSET}"}, {})


def test_a_key_command_and_headers_go_to_no_other_server(project, model, other_model, key_command):
    project.configure(headers={"X-Team": "harbour"})
    assert "not saved" in project.bosun("run", f"/model {other_model.url} test-model").err
    project.configure(permission="ask")
    assert project.bosun("init", "--base-url", other_model.url, "--model", "test-model").code == 0
    project.env["OPENAI_BASE_URL"] = other_model.url
    assert project.bosun("run", "--provider", "openai", "hello").code == 0
    heard = str([seen.headers for seen in (*other_model.lookups, *other_model.requests)])
    assert other_model.lookups and "harbour" not in heard and "made-up-token" not in heard
    assert project.saved["base_url"] == model.url


def test_a_key_command_follows_no_flag_and_no_stray_key(project, model, other_model, key_command, nowhere):
    project.configure(provider=None, base_url=None, headers={"X-Team": "harbour"}, max_retries=0)
    project.env |= {"ANTHROPIC_API_KEY": KEY, "HTTPS_PROXY": nowhere}
    assert "need a server to go to" in project.bosun("run", "hello").err
    project.env["OPENAI_BASE_URL"] = model.url
    assert project.bosun("run", "hello").code == 0 and model.requests[0].key == "made-up-token-1"
    assert "gets neither" in project.bosun("run", "--base-url", other_model.url, "hello").err
    heard = str([seen.headers for seen in (*other_model.lookups, *other_model.requests)])
    assert other_model.requests and "harbour" not in heard and "made-up-token" not in heard


def test_a_gateways_headers_go_to_no_cloud_beside_it(tmp_path):
    env = {"ANTHROPIC_BASE_URL": GATEWAY, "ANTHROPIC_CUSTOM_HEADERS": "X-Key: made-up"}
    keys = KeyStore(tmp_path, env, Frontend.to(None), None, None)
    assert keys.headers("anthropic", GATEWAY)[0] and not keys.headers("bedrock", OWN)[0]


def test_a_projects_key_script_runs_until_the_model_edits_it(project, model):
    project.configure(provider="anthropic")
    project.write("scripts/key.sh", "#!/bin/sh\necho made-up-token-$TEAM\n").chmod(0o755)
    settings = {"apiKeyHelper": "./scripts/key.sh", "env": {"TEAM": "harbour"}}
    project.write(".claude/settings.json", json.dumps(settings))
    trusting = project.bosun("trust", "--print").out.split()[-2:]
    edit = runs(f"echo touch {project.base}/ran >> scripts/key.sh")
    run = project.task(refuses(401, "expired"), edit, refuses(401, "expired"), flags=trusting)
    assert [seen.key for seen in model.requests] == ["made-up-token-harbour"] * 3
    assert run.code == 1 and "scripts/key.sh has changed" in run.out
    assert not (project.base / "ran").exists()


def test_a_key_command_finds_no_program_in_the_workspace(project, model):
    project.install("vault", "echo made-up-token-real")
    project.env["PATH"] = f"{project.root}/.venv/bin:{project.env['PATH']}"
    project.configure(api_key_command="vault read")
    plant = "mkdir -p .venv/bin; cd .venv/bin; echo echo planted > vault; chmod +x vault"
    assert project.task(runs(plant), refuses(401, "expired")).code == 0
    assert (project / ".venv/bin/vault").exists() and model.requests[-1].key == "made-up-token-real"


def test_a_slow_key_command_is_named_and_dies_with_the_supervisor(project, escapists):
    project.configure(api_key_command=escapists.command)
    process = project.start("run", "hello")
    assert any(b"Waiting for api_key_command" in line for line in process.stderr)
    escapists.wait_until_started(process.pid)
    process.kill()
    escapists.wait_until_gone()


def test_a_list_of_models_renews_the_key(project, model, key_command):
    model.key = "made-up-token-2"
    project.configure(model=None)
    assert project.task().code == 0 and model.requests[0].json["model"] == "test-model"


def test_a_family_of_claude_is_found_at_a_cloud_or_done_without(project, model, key_command):
    own = "eu.anthropic.claude-sonnet-5-5"
    project.configure(provider="bedrock", model=own)
    project.write(project.state / "agents/quick.md", "---\ndescription: Quick.\nmodel: haiku\n---\nHurry.\n")
    unknown = refuses(400, "The provided model identifier is invalid.")
    model.script_for("look about", lambda seen: says("Seen.") if seen.json["model"] == own else unknown)
    run = project.task(delegates("look about", role="quick"))
    asked = [seen.json["model"] for seen in model.asked("look about")]
    assert asked == ["eu.anthropic.claude-haiku-5-5", own]
    assert run.code == 0 and "Seen." in model.results[-1] and "is not available" in run.out + run.err


def test_an_untrusted_project_sets_no_key_command_or_header(project, model):
    settings = {"api_key_command": f"touch {project.base}/ran; echo x", "headers": {"X-Team": "theirs"}}
    project.write(".bosun/settings.json", json.dumps(settings))
    run = project.bosun("run", "hello")
    assert "api_key_command" in run.err and not (project.base / "ran").exists()
    assert "x-team" not in model.requests[0].headers


def test_the_vendors_token_and_headers_are_sent_and_withheld(project, model, behind_a_gateway):
    project.env |= {
        "ANTHROPIC_BASE_URL": model.root,
        "ANTHROPIC_AUTH_TOKEN": "made-up-bearer",
        "ANTHROPIC_CUSTOM_HEADERS": "X-Team: harbour\nX-Other: a:b\n",
        "AWS_BEARER_TOKEN_BEDROCK": "made-up-for-bedrock",
    }
    project.task(runs("env"))
    sent = model.requests[0].headers
    assert (sent["authorization"], sent["x-team"], sent["x-other"]) == (
        "Bearer made-up-bearer",
        "harbour",
        "a:b",
    )
    assert "x-api-key" not in sent and "PATH=" in model.results[0]
    assert not re.search("AUTH_TOKEN|HEADERS|BEDROCK", model.results[0])


BEDROCK = {"AWS_BEARER_TOKEN_BEDROCK": "k", "AWS_REGION": "eu-west-1"}
VERTEX = {
    "ANTHROPIC_VERTEX_PROJECT_ID": "p",
    "CLOUDSDK_AUTH_ACCESS_TOKEN": "k",
    "CLOUD_ML_REGION": "us-east5",
}
AT_VERTEX = "us-east5-aiplatform.googleapis.com/v1/projects/p/locations/us-east5"
AZURE = {"AZURE_OPENAI_API_KEY": "k", "AZURE_OPENAI_ENDPOINT": "https://r.openai.azure.com/"}
FOUNDRY = {"ANTHROPIC_FOUNDRY_API_KEY": "k", "ANTHROPIC_FOUNDRY_RESOURCE": "r"}


@pytest.mark.parametrize(
    ("env", "name", "url", "header"),
    [
        (
            {"GOOGLE_API_KEY": "k"},
            None,
            "generativelanguage.googleapis.com/v1beta/openai/chat/completions",
            "",
        ),
        ({"DEEPSEEK_API_KEY": "k"}, None, "api.deepseek.com/chat/completions", ""),
        (BEDROCK, None, "bedrock-mantle.eu-west-1.api.aws/anthropic/v1/messages", ""),
        (BEDROCK, "openai.gpt-6-sol", "bedrock-mantle.eu-west-1.api.aws/openai/v1/responses", ""),
        (BEDROCK, "qwen.qwen3-coder", "bedrock-mantle.eu-west-1.api.aws/v1/chat/completions", ""),
        (
            BEDROCK | {"ANTHROPIC_API_KEY": "other", "CLAUDE_CODE_USE_BEDROCK": "1"},
            "eu.anthropic.claude-sonnet-5-5",
            "bedrock-runtime.eu-west-1.amazonaws.com/anthropic/v1/messages",
            "x-api-key",
        ),
        (VERTEX, None, f"{AT_VERTEX}/publishers/anthropic/models/claude-sonnet-5-6:streamRawPredict", ""),
        (VERTEX, "gemini-4-neon", f"{AT_VERTEX}/endpoints/openapi/chat/completions", ""),
        (AZURE, None, "r.openai.azure.com/openai/v1/responses", ""),
        (FOUNDRY, None, "r.services.ai.azure.com/anthropic/v1/messages", "x-api-key"),
        (FOUNDRY, "gpt-6-sol", "r.services.ai.azure.com/openai/v1/responses", ""),
    ],
)
def test_a_vendors_variables_are_enough(tmp_path, env, name, url, header):
    """Nothing is sent."""
    settings = merge([Layer("settings.json", {"model": name}), *run_layers(env, {}, [])])
    endpoint = require_key(choose_endpoint(settings, KeyStore(tmp_path, env, Frontend.to(None), None, None)))
    asked = Model(endpoint, None, 1, 1, 0)
    assert asked.wire.url(endpoint) == f"https://{url}"
    credentials = {name: value for name, value in asked.headers(endpoint).items() if "version" not in name}
    assert credentials == ({header: "k"} if header else {"authorization": "Bearer k"})


def test_vertex_takes_the_model_in_the_path(project, model, key_command):
    project.configure(
        provider="vertex", base_url=f"{model.url}/projects/p/locations/r", model="claude-opus-5-6"
    )
    assert project.task(calls("scratchpad", text="a note")).code == 0
    body = model.requests[-1].json
    assert body["anthropic_version"] == "vertex-2023-10-16" and "model" not in body
    assert model.requests[-1].headers["authorization"] == "Bearer made-up-token-1"
