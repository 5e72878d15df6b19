import pytest

from bosun.supervisor.errors import UsageError
from bosun.supervisor.providers.endpoints import address_of
from bosun.supervisor.settings.layers import Layer, merge, run_layers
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
