import pytest

from bosun.supervisor.errors import UsageError
from bosun.supervisor.settings.layers import merge, user_layers


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_settings_file_saved_on_windows_is_read(tmp_path, encoding):
    (tmp_path / "settings.json").write_bytes('{\r\n"model": "café"\r\n}'.encode(encoding))
    assert merge(user_layers(tmp_path, [])).model == "café"


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ('{"base_ulr": "x"}', "settings.json: there is no setting base_ulr. Did you mean base_url?"),
        ('{"max_steps": "many"}', "settings.json: max_steps: Expected `int`, got `str`."),
        ("{\n// a comment\n}", "settings.json:2:1:"),
        ("[]", "one JSON object"),
        ('{"sandbox_read": ["~\\u0000"]}', "NUL character"),
    ],
)
def test_a_mistake_names_the_file_the_key_and_the_fix(tmp_path, text, advice):
    (tmp_path / "settings.json").write_text(text)
    with pytest.raises(UsageError) as caught:
        user_layers(tmp_path, [])
    assert advice in str(caught.value)


def test_a_setting_of_another_version_is_named_and_only_a_mistake_stops_the_run(project, model):
    project.configure(hovercraft=True, base_url=f"{model.url}/", **{"$schema": "x"})
    run = project.task()
    [notice] = run.events("notice")
    assert run.code == 0 and "no setting hovercraft" in notice["message"]
    assert model.requests[0].path == "/v1/chat/completions"
    project.configure(max_steps="many")
    run = project.bosun("run", "go")
    assert run.code == 2 and "settings.json: max_steps" in run.err
