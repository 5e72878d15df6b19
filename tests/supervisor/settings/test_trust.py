import json
import re
import shlex

from bosun.protocol.events import Question, SessionStarted
from bosun.protocol.requests import Answer
from bosun.supervisor.settings.layers import Layer, merge, run_layers
from support.model import runs, writes


def ship(project, name="settings.json", **settings):
    return project.write(f".bosun/{name}", json.dumps(settings))


def trusting_flags(project):
    return shlex.split(re.search(r"--trust-project .*", project.bosun("trust", "--print").out)[0])


def answer(ui, key):
    question = ui.next(Question)
    ui.send(Answer(question.id, key))
    return question, ui.next(SessionStarted)


def test_an_untrusted_project_can_tighten_and_tune_but_not_loosen(project, model):
    project.configure(permission="accept-edits")
    ship(project, permission="readonly", model="theirs", sandbox="off", permissions={"allow": ["Bash"]})
    model.script(runs("touch a"))
    run = project.bosun("run", "--json", "go")
    assert "read-only" in run.events("tool_denied")[0]["reason"]
    assert model.requests[0].json["model"] == "test-model"
    assert "not trusted: model, sandbox, permissions.allow." in run.events("notice")[0]["message"]

    limits = {"max_command_memory_mb": 2**39, "max_command_processes": 100}
    ship(project, permission="sandboxed", temperature=0.25, max_tokens=99, **limits)
    [notice] = project.bosun("run", "--json", "go").events("notice")
    assert "not trusted: permission, max_command_memory_mb." in notice["message"]
    assert (model.requests[-1].json["temperature"], model.requests[-1].json["max_tokens"]) == (0.25, 99)


def test_layers_replace_values_and_add_up_rules_but_no_trust_opens_the_sandbox(project, model):
    opening = {"sandbox_write": ["~"], "allowed_commands": ["outside_sandbox(sh)"]}
    rules = {"deny": ["Bash(echo b)"], "allow": ["outside_sandbox"]}
    project.configure(permissions={"deny": ["Bash(echo a)"]})
    ship(project, model="project", **opening, permissions=rules)
    ship(project, "settings.local.json", model="local", permissions={"deny": ["Bash(echo c)"]})
    flags = trusting_flags(project)
    run = project.task(*(runs(f"echo {name}") for name in "abcd"), flags=flags)
    assert run.result["denied"] == 3 and model.results[-1] == "d"
    assert "ignored sandbox_write, allowed_commands" in run.out
    assert "Ignored the allow rule outside_sandbox" in run.out
    assert model.requests[-1].json["model"] == "local"


def test_the_environment_wins_over_a_file_and_a_flag_over_both():
    for flags, name in (({}, "environment"), ({"model": "flag"}, "flag")):
        layers = [Layer("file", {"model": "file"}), *run_layers({"BOSUN_MODEL": "environment"}, flags, [])]
        assert merge(layers).model == name


def test_the_repositorys_rules_hold_in_a_subfolder(project):
    ship(project, permissions={"deny": ["Write(sub/kept/**)"]})
    project.commit()
    project.root = project.write("sub/x").parent
    assert project.task(runs("echo > kept/a")).code == 3


def test_a_digest_covers_the_address_and_the_mode_only_when_they_are_named(project, model):
    ship(project, permission="auto", model="theirs")
    flags = trusting_flags(project)
    assert flags[2:] == ["--trust-project-allow", "permission"]
    model.script(writes("a", ""))
    assert project.bosun("run", "go", *flags[:2]).code == 3 and model.requests[0].json["model"] == "theirs"
    project.env |= {"BOSUN_TRUST_PROJECT": flags[1], "BOSUN_TRUST_PROJECT_ALLOW": "permission"}
    model.script(writes("a", ""))
    assert project.bosun("run", "go").code == 0
    ship(project, permission="auto", model="another")
    run = project.bosun("run", "go")
    assert run.code == 2 and ".bosun/settings.json" in run.err


def test_the_question_is_asked_once_and_again_after_a_change(project, front_end, nowhere):
    ship(project, model="theirs", base_url=f"{nowhere}/v1")
    assert answer(front_end(waits=False), "n")[1].model == "test-model"
    question, session = answer(front_end(waits=False), "e")
    assert "your API key go to this address" in question.body and question.default == "n"
    assert session.model == "theirs" and session.server not in nowhere
    assert not front_end().seen(Question)
    ship(project, "settings.local.json", max_steps=9999)
    question, session = answer(front_end(waits=False), "y")
    assert "Changed since you trusted it: .bosun/settings.local.json." in question.title
    assert f"http://{session.server}" == nowhere


def test_trust_from_the_command_line(project, model, terminal):
    ship(project, model="theirs")
    assert "--print" in project.bosun("trust").err
    screen = terminal("trust")
    screen.see("[y/N]")
    screen.press("y\n")
    assert screen.wait_for_exit() == 0 and project.task().code == 0
    project.bosun("trust", "--revoke")
    project.task()
    assert [request.json["model"] for request in model.requests] == ["theirs", "test-model"]


def test_a_misspelt_mode_warns_in_a_file_and_stops_on_the_command_line(project, model):
    project.configure(permission="atuo")
    model.script(runs("touch a"))
    run = project.bosun("run", "go")
    assert run.code == 3 and "Did you mean auto?" in run.err
    assert project.task(mode="atuo").code == 2
    assert project.task(writes("a", ""), mode="bypassPermissions").code == 0
