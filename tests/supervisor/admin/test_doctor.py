import pytest

from bosun.protocol.interaction import Table
from support.project import KEY

pytestmark = pytest.mark.usefixtures("no_servers")


def doctor(project):
    done = project.bosun("--json", "doctor")
    assert KEY not in done.out
    return done.code, {check["name"]: (check["status"], check["message"]) for check in done.events("check")}


def test_a_sound_set_up_passes_at_no_cost(project, model, bubblewrap, front_end):
    code, checks = doctor(project)
    assert code == 0 and not model.requests
    assert all(
        checks[name][0] == "ok" for name in ("settings", "key", "server", "model", "window", "sandbox")
    )
    ui = front_end()
    ui.command("/doctor")
    assert [row[0][2:] for row in ui.seen(Table)[0].rows] + ["source"] == list(checks)


def test_each_missing_program_comes_with_its_command(project):
    project.install("dnf", "")
    project.env["PATH"] = str(project.base / "bin")
    code, checks = doctor(project)
    assert (
        code == 0 and "`sudo dnf install ripgrep`" in checks["rg"][1] and "install git`" in checks["git"][1]
    )


def test_what_stops_a_run_fails_a_check(project, model, nowhere):
    def failure():
        code, checks = doctor(project)
        [(name, message)] = [
            (name, message) for name, (status, message) in checks.items() if status == "fail"
        ]
        assert code == 1
        return f"{name}: {message}"

    model.key = "another"
    assert "did not accept the API key" in failure()
    project.configure(base_url=nowhere)
    assert f"server: Nothing is answering at {nowhere.removeprefix('http://')}" in failure()
    project.configure(provider="groq", base_url=None)
    assert "GROQ_API_KEY" in failure()
    project.write(project.state / "settings.json", "{")
    assert failure().startswith("settings:")


def test_providers_says_which_are_ready(project):
    project.env["HF_TOKEN"] = KEY
    listed = project.bosun("providers", "--json").events("provider")
    assert len(listed) == 14 and [one["name"] for one in listed if one["ready"]] == ["huggingface", "custom"]
    assert "* " in (text := project.bosun("providers").out) and "key in HF_TOKEN" in text and KEY not in text
