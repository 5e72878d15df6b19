from support.model import runs, says
from support.project import KEY


def test_the_log_tells_what_happened_and_holds_no_secret(project, model):
    project.env["OTHER_API_KEY"] = "another-made-up-key"
    project.configure(base_url=model.url.replace("//", "//me:pw7@"))
    run = project.task(
        runs(f'echo {KEY} --token "abcdef0123456" --password pw8 http://h.invalid/pw9?pw9'),
        says("another-made-up-key"),
        flags=["--debug"],
    )
    [log] = project.state.glob("logs/*")
    text = log.read_text()
    assert str(log) in run.out and log.stat().st_mode & 0o077 == 0
    assert all(word in text for word in ("POST", "bosun.workers.shell", "tool_result", "turn_ended"))
    assert not any(
        secret in text for secret in (KEY, "another-made-up-key", "abcdef0123456", "pw7", "pw8", "pw9")
    )


def test_without_the_flag_nothing_is_logged(project):
    assert project.task().code == 0 and not (project.state / "logs").exists()
