import pytest


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_settings_file_saved_on_windows_is_read(project, model, encoding):
    text = f'{{\r\n"model": "café",\r\n"base_url": "{model.url}/"\r\n}}'
    project.write(project.state / "settings.json", text.encode(encoding))
    assert project.task().code == 0 and model.requests[0].json["model"] == "café"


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
def test_a_mistake_names_the_file_the_key_and_the_fix(project, text, advice):
    project.write(project.state / "settings.json", text)
    run = project.bosun("run", "go")
    assert run.code == 2 and advice in run.err


def test_a_setting_of_another_version_is_named_and_does_not_stop_the_run(project):
    project.configure(hovercraft=True, **{"$schema": "x"})
    [notice] = project.task().events("notice")
    assert "no setting hovercraft" in notice["message"]


def test_flags_win_over_the_file(project, model):
    project.task(flags=["--model", "other"])
    assert model.requests[0].json["model"] == "other"
