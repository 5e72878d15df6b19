import pytest
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

from bosun.supervisor.errors import UserError
from bosun.supervisor.frontend import Frontend
from bosun.supervisor.providers.endpoints import NotSetUpError, choose_endpoint, endpoint_at, require_key
from bosun.supervisor.providers.keys import KeyStore, key_name
from bosun.supervisor.settings.layers import Layer, merge
from bosun.supervisor.settings.schema import Settings
from support.model import calls

KEY = "sk-made-up-0123456789abcdef"
HERE, THERE = "https://here.invalid/v1", "https://there.invalid/v1"


def store(home, **env):
    return KeyStore(home, env, Frontend.to(None), processes=None, files_run_by=None)


@pytest.mark.parametrize(
    ("url", "origin"),
    [
        ("https://Gate.invalid:443/v1", "https://gate.invalid"),
        ("http://localhost:8000/a/b", "http://localhost:8000"),
        ("https://here.invalid@there.invalid/v1", "https://there.invalid"),
        ("http://[::1]:81/v1", "http://[::1]:81"),
    ],
)
def test_a_custom_key_is_filed_under_the_host_that_requests_reach(url, origin):
    assert key_name("custom", url) == f"CUSTOM_API_KEY@{origin}"


@hypothesis_settings(max_examples=30)
@given(st.text(st.characters(min_codepoint=33, max_codepoint=126), min_size=1))
def test_any_key_is_read_back_and_other_lines_stay(tmp_path_factory, key):
    keys = store(tmp_path_factory.getbasetemp() / "keys")
    keys.save("groq", "", KEY)
    keys.save("custom", HERE, key)
    assert (keys.find("custom", HERE).value, keys.find("groq", "").value) == (key, KEY)
    assert keys.find("custom", THERE) is None


def test_a_file_written_by_hand_is_read_and_made_private(tmp_path):
    keys = store(tmp_path)
    keys.path.write_bytes(f'\ufeff# mine\r\nexport GROQ_API_KEY = "{KEY}"\r\nHF_TOKEN=two words'.encode())
    keys.save("openai", "", "new")
    assert [keys.find(name, "").value for name in ("groq", "huggingface", "openai")] == [
        KEY,
        "two words",
        "new",
    ]
    assert keys.path.stat().st_mode & 0o777 == 0o600 and "# mine" in keys.path.read_text()


def test_the_environment_wins_and_a_key_alone_chooses_the_provider(tmp_path):
    store(tmp_path).save("groq", "", "saved")
    endpoint = choose_endpoint(Settings(), store(tmp_path, GROQ_API_KEY=KEY))
    assert (endpoint.provider, endpoint.key) == ("groq", KEY) and endpoint.model


def test_the_custom_variable_belongs_to_the_endpoint_that_the_run_starts_on(tmp_path):
    keys = store(tmp_path, CUSTOM_API_KEY=KEY)
    assert choose_endpoint(Settings(base_url=HERE), keys).key == KEY
    assert choose_endpoint(Settings(base_url=THERE), keys).key is None


def test_a_key_does_not_go_over_plain_http(tmp_path):
    with pytest.raises(UserError, match="only over HTTPS"):
        endpoint_at("openai", "http://box.invalid/v1", "m", store(tmp_path, OPENAI_API_KEY=KEY))


def test_a_vendor_without_a_key_says_how_to_give_one(tmp_path):
    with pytest.raises(NotSetUpError, match=r"OPENAI_API_KEY.*bosun login"):
        require_key(choose_endpoint(Settings(provider="openai"), store(tmp_path)))


def test_naming_another_provider_leaves_the_old_ones_address_and_model_behind():
    saved = Layer("file", {"provider": "custom", "base_url": HERE, "model": "mine"})
    settings = merge([saved, Layer("flags", {"provider": "openai"})])
    assert (settings.base_url, settings.model) == (None, None)


def test_a_saved_key_is_sent_and_never_shown(project, model):
    del project.env["CUSTOM_API_KEY"]
    store(project.state).save("custom", model.url, KEY)
    project.write("note", KEY)
    done = project.task(calls("read_file", path="note"))
    assert model.requests[0].key == KEY and KEY not in done.out + model.requests[1].text
