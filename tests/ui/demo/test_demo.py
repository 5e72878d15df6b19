def test_the_demo_really_fixes_its_project_and_says_that_it_is_scripted(project, model):
    project.env |= {"TMPDIR": str(project.base), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    run = project.bosun("demo")
    [fixed] = project.base.glob("bosun-demo-*/watches.py")
    assert run.code == 0 and "Both tests pass" in run.out and "hour // 4" in fixed.read_text()
    assert "fixed script" in run.err and "FAILED" in run.err
    assert not model.requests and not (project.state / "sessions").exists()


def test_the_demo_fails_if_its_commands_do(project):
    project.env |= {"TMPDIR": str(project.base), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    project.install("python3", "exit 1")
    assert project.bosun("demo").code == 1
